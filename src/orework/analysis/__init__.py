"""The whole analysis of one export of order lines, composed of the miners' public calls."""
