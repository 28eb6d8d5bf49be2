"""Runs statements in chdb. Each is a line of JSON on standard input, answered by a line on standard output."""

import base64
import json
import sys
import types


def main(package: str, data: str) -> None:
    # The package's own __init__ needs pyarrow and pandas, and its engine does not.
    bare = types.ModuleType("chdb")
    bare.__path__ = [package + "/chdb"]
    sys.modules["chdb"] = bare
    from chdb import _chdb

    connection = _chdb.connect(data)
    for line in sys.stdin:
        try:
            result = connection.query(json.loads(line), "Native")
            answer = {"Rows": base64.b64encode(result.bytes()).decode()}
        except RuntimeError as error:
            answer = {"Error": str(error)}
        print(json.dumps(answer), flush=True)


main(*sys.argv[1:])
