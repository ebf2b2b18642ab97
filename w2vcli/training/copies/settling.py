"""How far SGD moves a row, which decides how long a copy of the row may be trained apart from the others.

SGD moves a row towards its optimum exponentially. After n updates at learning rate r, it has covered the share

    1 - exp(-n r / SETTLING)

of the distance. So SETTLING / r updates take a row 63% of the way.
"""

SETTLING = 5  # tuned on skip-gram's speed and scores, with 2 threads and with 64 simulated ones
