"""The search for witnesses. None of it is trusted: a fault here can only loosen a bound."""
