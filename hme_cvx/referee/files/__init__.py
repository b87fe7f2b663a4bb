"""Read and write problem, answer and proof files, all of which are JSON.

A file that any release wrote must open in every later one. ``problem``, ``answer`` and ``proof``
each handle one format, and ``hme_cvx.referee`` exports their public functions. The first two read
fields through ``document`` and tables of numbers through ``tables``. All three write through
``writing``.
"""
