"""The methods that are written in numpy: Newton's method, and the paper's sequential update.

They only propose answers. ``hme_cvx.driver`` has each one certified, so a fault here can make a
solve slow or make it fail, but cannot make a bound false. ``hme_cvx.problem`` defines the terms
that they use, such as row, entry, parts and multipliers.
"""
