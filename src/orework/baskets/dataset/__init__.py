"""From an input, in any form that baskets come in, to encoded baskets."""
