"""The ways to run a program: untraced, under qtr-record, and under other agents."""

import shlex
import zipfile
from dataclasses import dataclass, field, replace
from pathlib import Path

from .environment import BUILD, RECORD, compile_java, maven_jar
from .programs import Program

# In the working directory of a run.
TRACE = "run.qtr"
PEER_LOG = "allocations.bin"

PEER_RECORD_BYTES = 12
PEER_GROUP = "com.google.code.java-allocation-instrumenter"
PEER_NAME = "java-allocation-instrumenter"
PEER_VERSION = "3.3.4"


@dataclass(frozen=True)
class Contender:
    name: str
    detail: str | None = None  # Set for qtr-record.
    jvm_options: list[str] = field(default_factory=list)
    stacks: str = "full"

    def without_stacks(self) -> "Contender":
        return replace(self, name=f"{self.name}, no stacks", stacks="none")

    def command(self, program: Program) -> list[str]:
        options = [f"--detail={self.detail}", f"--stacks={self.stacks}"]
        launcher = [RECORD, "-o", TRACE, *options, "--"] if self.detail else []
        return [*launcher, program.command[0], *self.jvm_options, *program.command[1:]]


UNTRACED = Contender("untraced")
PAUSED = Contender("paused", jvm_options=[f"-agentpath:{BUILD}/lib/libqtr_agent.so=paused"])


def further_agent(text: str) -> Contender:
    """Parses NAME=JVM_OPTIONS."""
    name, options = text.split("=", 1)
    return Contender(name, jvm_options=shlex.split(options))


def allocation_instrumenter(scratch: Path) -> Contender:
    """Google's agent, which sees allocations only, with a callback that logs each one."""
    library = maven_jar(PEER_GROUP, PEER_NAME, PEER_VERSION)
    compile_java("AllocationLog", scratch, "-cp", library)
    callback = scratch / "allocation-log.jar"
    with zipfile.ZipFile(callback, "w") as jar:
        jar.writestr("META-INF/MANIFEST.MF", "Premain-Class: AllocationLog\n")
        for file in scratch.glob("AllocationLog*.class"):
            jar.write(file, file.name)
    agents = [f"-javaagent:{library}", f"-javaagent:{callback}={PEER_LOG}"]
    return Contender("allocation-instrumenter", jvm_options=agents)
