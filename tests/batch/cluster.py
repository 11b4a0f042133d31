"""A real Slurm of one node, on loopback, whose files all lie in one folder."""

import getpass
import os
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

from support import SECONDS_BEFORE_CALLING_IT_HUNG

# cred_expire is also how long a requeued job is held back. The GPU is only a name to ask for.
CONFIGURATION = """\
ClusterName=test
SlurmctldHost={host}({address})
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket={folder}/munge.sock,cred_expire=10
SlurmUser={user}
SlurmdUser={user}
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
GresTypes=gpu
NodeName={host} NodeAddr={address} CPUs=4 Gres=gpu:1 State=UNKNOWN
PartitionName=test Nodes=ALL Default=YES State=UP
"""


def free_ports():
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        return a.getsockname()[1], b.getsockname()[1]


class Cluster:
    def __init__(self, folder: Path):
        self.folder = folder
        self.daemons: list[subprocess.Popen] = []
        others = (name for name in os.environ if not name.startswith(("SLURM_", "SBATCH_")))
        self.env = {name: os.environ[name] for name in others}
        self.env["SLURM_CONF"] = str(folder / "slurm.conf")

    def ask(self, *command) -> str:
        return subprocess.check_output(list(map(str, command)), env=self.env, text=True)

    def start(self, stack: ExitStack, *command) -> None:
        """The daemon logs to the test's own output, which pytest shows on a failure."""
        daemon = subprocess.Popen(command, env=self.env, cwd=self.folder, stdin=subprocess.DEVNULL)
        self.daemons.append(daemon)
        stack.callback(daemon.wait)
        stack.callback(daemon.terminate)

    def wait_until(self, condition, what: str) -> None:
        deadline = time.monotonic() + SECONDS_BEFORE_CALLING_IT_HUNG
        while not condition():
            assert all(daemon.poll() is None for daemon in self.daemons), "a daemon has ended"
            assert time.monotonic() < deadline, f"still waiting for {what}"
            time.sleep(0.1)

    def wait_for_empty_queue(self) -> None:
        self.wait_until(lambda: not self.ask("squeue", "--noheader"), "an empty queue")

    def cancel_all(self) -> None:
        self.ask("scancel", "--partition=test")
        self.wait_for_empty_queue()


@contextmanager
def running_cluster():
    with ExitStack() as stack:
        # Not pytest's folder: the path of a socket must be short.
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        host, user = socket.gethostname().split(".")[0], getpass.getuser()
        address = socket.gethostbyname(socket.gethostname())  # the daemons listen there
        assert address.startswith("127."), f"/etc/hosts must give {host} a loopback address"
        names = {"host": host, "address": address, "user": user, "folder": folder}
        (folder / "slurm.conf").write_text(CONFIGURATION.format(ports=free_ports(), **names))
        (folder / "gres.conf").write_text("Name=gpu File=/dev/null\n")
        (folder / "munge.key").touch(mode=0o600)
        (folder / "munge.key").write_bytes(os.urandom(128))
        folder.chmod(0o755)
        cluster = Cluster(folder)
        files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed")]
        cluster.start(stack, "munged", "--foreground", f"--socket={folder}/munge.sock", *files)
        cluster.wait_until((folder / "munge.sock").exists, "munged")
        cluster.start(stack, "slurmctld", "-D")
        cluster.start(stack, "slurmd", "-D")
        cluster.wait_until(lambda: cluster.ask("sinfo", "-h", "-o", "%t") == "idle\n", "the node")
        yield cluster
