"""Errors that come of a shortage, and pass with it."""

import errno

NO_DESCRIPTORS = (errno.EMFILE, errno.ENFILE)
SHORTAGES = (errno.ENOSPC, errno.EDQUOT, *NO_DESCRIPTORS)
