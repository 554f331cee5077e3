"""An S3 stand-in on loopback that answers as late as a real store does.

python scripts/slow_store.py PORT
"""

import sys
import time
from typing import Any

from moto.moto_server.werkzeug_app import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import run_simple

LATENCY = 0.02  # seconds


def main() -> None:
    store = DomainDispatcherApplication(create_backend_app)

    def late(*request: Any) -> Any:
        time.sleep(LATENCY)
        return store(*request)

    run_simple("127.0.0.1", int(sys.argv[1]), late, threaded=True)


if __name__ == "__main__":
    main()
