import subprocess
import sys

CLAIM = """
import os
from recap_ros.ros.dds import isolate
os.getpid = lambda: 5
isolate()
print(os.environ["ROS_DOMAIN_ID"], flush=True)
input()
"""


def test_runs_at_the_same_time_get_different_domains_whatever_their_process_ids():
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    runs = [subprocess.Popen([sys.executable, "-c", CLAIM], **options) for _ in range(2)]
    domains = {int(run.stdout.readline()) for run in runs}
    for run in runs:
        run.communicate("\n")
    assert len(domains) == 2
