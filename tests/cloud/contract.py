"""What every cloud provider must do. A provider's tests mix `Contract` in, and give it a `Cloud`."""

from collections import Counter
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Protocol

from installer import Installer


class Resource(NamedTuple):
    kind: str
    name: str
    id: str


class Cloud(Protocol):
    environment: dict[str, str]
    secrets: list[str]

    def config(self, name: str) -> dict[str, Any]:
        """An install config for one control-plane host and one worker."""

    def inventory(self) -> set[Resource]:
        """All that the account has, read with the cloud's own client."""

    def users_network(self, config: dict[str, Any]) -> AbstractContextManager[None]:
        """Makes a network as a user would, and puts it in the config."""

    def interrupting(self, kill: Callable[[], None]) -> AbstractContextManager[None]:
        """Kills the installer once, at a point where it has not been killed yet."""


def kinds(resources: set[Resource]) -> Counter[str]:
    return Counter(resource.kind for resource in resources)


class Contract:
    cloud: Cloud
    addCleanup: Callable[..., None]

    def installer(self, config: dict[str, Any]) -> Installer:
        installer = Installer(config, self.cloud.environment)
        self.addCleanup(installer.clean_up)
        return installer

    def assert_has_only(self, expected: set[Resource]) -> None:
        found = self.cloud.inventory()
        assert found == expected, f"too many: {found - expected}, missing: {expected - found}"

    def test_a_dry_run_lists_the_parts_and_makes_none(self) -> None:
        before = self.cloud.inventory()
        output = self.installer(self.cloud.config("dry")).run("create", "cluster", "--dry-run")
        assert output.count("Plan: make") > 5, output
        self.assert_has_only(before)

    def test_killed_installs_make_nothing_twice_and_each_destroy_takes_only_its_own(self) -> None:
        before = self.cloud.inventory()
        plain = self.installer(self.cloud.config("plain"))
        assert plain.make_infrastructure()
        with_plain = self.cloud.inventory()
        assert kinds(with_plain - before)["instance"] == 2
        assert plain.make_infrastructure()
        self.assert_has_only(with_plain)
        for file in filter(lambda path: path.is_file() and path.stat().st_size < 1 << 22, plain.dir.rglob("*")):
            assert not any(secret.encode() in file.read_bytes() for secret in self.cloud.secrets), file

        killed, kills = self.installer(self.cloud.config("killed")), 0
        while True:
            with self.cloud.interrupting(killed.kill):
                if killed.make_infrastructure(*["--skip-preflight"] * (kills > 0)):
                    break
            kills += 1
        print(f"The install was killed {kills} times")
        assert kills > 5
        made = kinds(self.cloud.inventory() - with_plain)
        assert made == kinds(with_plain - before), f"{made}, but uninterrupted {kinds(with_plain - before)}"

        killed.forget_all_but_metadata()
        killed.destroy()
        self.assert_has_only(with_plain)
        plain.destroy()
        self.assert_has_only(before)

    def test_what_the_user_brought_stays(self) -> None:
        config = self.cloud.config("guest")
        with self.cloud.users_network(config):
            before, installer = self.cloud.inventory(), self.installer(config)
            assert installer.make_infrastructure()
            made = kinds(self.cloud.inventory() - before)
            assert (made["instance"], made["network"], made["subnet"]) == (2, 0, 0), made
            installer.destroy()
            self.assert_has_only(before)
