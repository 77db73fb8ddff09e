"""What the drills of all clouds do alike. A provider's tests mix `Drill` in."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

from contract import kinds
from installer import Installer


class Drill(ABC):
    addCleanup: Callable[..., None]

    @abstractmethod
    def make_cloud(self) -> Any:
        """A `contract.Cloud` that also has `close`, and a `front` with the `calls` that it has had."""

    def setUp(self) -> None:
        self.cloud = self.make_cloud()
        self.addCleanup(self.cloud.close)
        self.before, self.config = self.cloud.inventory(), self.cloud.config("demo")
        self.installer = Installer(self.config, self.cloud.environment)
        self.addCleanup(self.installer.clean_up)

    def assert_stopped_by_preflight(self, *phrases: str) -> None:
        output = self.installer.run("create", "cluster", fails=True)
        assert all(phrase in output for phrase in phrases), output
        assert not [call for call in self.cloud.front.calls if call.is_change]

    def assert_fails_of(self, area: str, phrase: str, *arguments: str) -> None:
        output = self.installer.run("create", "cluster", "--skip-preflight", *arguments, fails=True)
        causes = self.installer.causes()
        assert [cause["area"] for cause in causes] == [area], output
        assert phrase in causes[0]["summary"] and causes[0]["summary"] in output, output

    def assert_goes_on(self) -> None:
        assert self.installer.make_infrastructure()
        assert kinds(self.cloud.inventory() - self.before)["instance"] == 2
