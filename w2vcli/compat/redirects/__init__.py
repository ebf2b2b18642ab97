"""`install` puts this folder on `sys.path`, which a worker process inherits though it inherits no import hook.

The worker's first `import gensim` or `import fasttext` finds the module of that name here, which installs the hook.
The `.dist-info` folders answer programs that check for a release, under each name that those packages are installed by.
"""
