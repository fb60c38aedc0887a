"""The JIT decorator, and array code that more than one miner needs."""
