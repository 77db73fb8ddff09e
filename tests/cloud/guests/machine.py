"""An instance as a QEMU guest, and its volumes as disks that come and go."""

import socket
import subprocess
from ipaddress import IPv4Address
from pathlib import Path
from typing import NamedTuple

from installer import within

IMAGE = Path(__file__).parents[3] / "target/cloud-image"
BRIDGE = "vpc"
# The last six spare an emulated processor.
KERNEL_OPTIONS = (
    "root=/dev/vda rw console=ttyS0 quiet audit=0 cryptomgr.notests no_timer_check mitigations=off init_on_alloc=0 tsc=reliable"
)


def mac_of(address: str) -> str:
    return "02:00:" + IPv4Address(address).packed.hex(":")


class Host(NamedTuple):
    id: str
    address: str
    # The SMBIOS fields by which cloud-init knows the cloud.
    system: str
    # Their serial numbers.
    volumes: set[str]
    config_drive: Path | None = None
    # Then it takes one at a time.
    has_virtio_volumes: bool = False


class Machine:
    def __init__(self, host: Host, work: Path) -> None:
        self.work, self.tap = work, "tap" + IPv4Address(host.address).packed.hex()
        self.console, self.monitor = work / f"{host.id}.log", work / f"{host.id}.monitor"
        self.volumes: set[str] = set()
        disk = work / f"{host.id}.qcow2"
        subprocess.run(["qemu-img", "create", "-qf", "qcow2", "-F", "raw", "-b", IMAGE / "root.raw", disk], check=True)
        setup = f"tuntap add dev {self.tap} mode tap\nlink set {self.tap} master {BRIDGE} up\n"
        subprocess.run(["ip", "-batch", "-"], input=setup, text=True, check=True)
        options = f"""
            -nodefaults -display none -machine q35,sata=off,smbus=off,usb=off,vmport=off -accel tcg
            -cpu Westmere,+rdrand -m 4096 -kernel {IMAGE}/vmlinuz -initrd {IMAGE}/initrd
            -device virtio-rng-pci -device virtio-scsi-pci
            -drive if=virtio,format=qcow2,cache=unsafe,file={disk}
            -netdev tap,id=net,script=no,downscript=no,ifname={self.tap}
            -device virtio-net-pci,netdev=net,romfile=,mac={mac_of(host.address)}
            -serial file:{self.console} -monitor unix:{self.monitor},server=on,wait=off"""
        if host.config_drive:
            options += f" -drive if=virtio,format=raw,readonly=on,file={host.config_drive}"
        if host.has_virtio_volumes:
            options += " -device pcie-root-port,id=volumes,chassis=1"
        self.disk_type = "virtio-blk-pci,bus=volumes" if host.has_virtio_volumes else "scsi-hd"
        spaced = ["-append", KERNEL_OPTIONS, "-smbios", f"type=1,{host.system}"]
        self.process = subprocess.Popen(["qemu-system-x86_64", *options.split(), *spaced])

    def attach(self, volume: str) -> None:
        file = self.work / f"{volume}.raw"
        subprocess.run(["truncate", "--size", "1G", file], check=True)
        self.order(f"drive_add 0 if=none,id=drive-{volume},format=raw,file={file}")
        self.order(f"device_add {self.disk_type},id=disk-{volume},drive=drive-{volume},serial={volume}")
        self.volumes.add(volume)

    def detach(self, volume: str) -> None:
        self.order(f"device_del disk-{volume}")
        # A PCI device goes only when the guest lets go of it. Until then no other guest can open its file.
        within(180, lambda: f"drive-{volume}" not in self.order("info block"))
        self.volumes.remove(volume)

    def order(self, command: str) -> str:
        with socket.socket(socket.AF_UNIX) as monitor:
            monitor.connect(str(self.monitor))
            monitor.sendall(command.encode() + b"\n")
            heard = b""
            while heard.count(b"(qemu)") < 2:
                heard += monitor.recv(65536)
        # After the greeting and the echo.
        answer = heard.decode().split("\r\n", 2)[2]
        assert "Error" not in answer, f"{command}: {answer}"
        return answer

    def end(self) -> None:
        self.process.kill()
        self.process.wait()
        subprocess.run(["ip", "link", "delete", self.tap], check=True)
