"""A Ray cluster that talks to nothing but 127.0.0.1."""

import contextlib
import os
import sys
import tempfile
from pathlib import Path

# Ray reads these when it is imported. The second makes it take the loopback address on any system.
os.environ |= {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
os.environ["GLOO_SOCKET_IFNAME"] = "lo0" if sys.platform == "darwin" else "lo"


@contextlib.contextmanager
def local_cluster(cpus):
    import ray

    with tempfile.TemporaryDirectory(prefix="ray") as home:
        # Even with usage statistics off, Ray asks the clouds' metadata addresses where it runs, unless this file tells.
        Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        os.environ["HOME"] = home
        options = {"num_cpus": cpus, "object_store_memory": 1 << 30, "_node_ip_address": "127.0.0.1", "_temp_dir": home}
        context = ray.init("local", include_dashboard=False, **options)
        os.environ["RAY_ADDRESS"] = context.address_info["gcs_address"]
        try:
            yield
        finally:
            ray.shutdown()
