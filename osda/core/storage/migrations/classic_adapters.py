"""ATI, KASE and LACU-SVM came closer to their papers. Stored models keep what they were fitted with."""

from dataclasses import replace

from osda.core.storage.migrations import Method, migrates


@migrates(Method, "ati", 2)
def _rows_keep_their_lengths(old: Method) -> Method:
    return replace(old, version=3, state=old.state | {"unit_rows_": False})
