"""An instance as a QEMU guest, and its volumes as disks that come and go."""

import socket
import subprocess
import uuid
from ipaddress import IPv4Address
from pathlib import Path
from typing import Any

IMAGE = Path(__file__).parents[4] / "target/cloud-image"
BRIDGE = "vpc"
# The last six spare an emulated processor.
KERNEL_OPTIONS = (
    "root=/dev/vda rw console=ttyS0 quiet audit=0 cryptomgr.notests no_timer_check mitigations=off init_on_alloc=0 tsc=reliable"
)


def mac_of(address: str) -> str:
    return "02:00:" + IPv4Address(address).packed.hex(":")


class Machine:
    def __init__(self, instance: dict[str, Any], work: Path) -> None:
        name, address = instance["InstanceId"], instance["PrivateIpAddress"]
        self.work, self.tap = work, name[:15]
        self.console, self.monitor = work / f"{name}.log", work / f"{name}.monitor"
        self.volumes: set[str] = set()
        disk, identity = work / f"{name}.qcow2", "ec2" + str(uuid.uuid4())[3:]
        subprocess.run(["qemu-img", "create", "-qf", "qcow2", "-F", "raw", "-b", IMAGE / "root.raw", disk], check=True)
        setup = f"tuntap add dev {self.tap} mode tap\nlink set {self.tap} master {BRIDGE} up\n"
        subprocess.run(["ip", "-batch", "-"], input=setup, text=True, check=True)
        options = f"""
            -nodefaults -display none -machine q35,sata=off,smbus=off,usb=off,vmport=off -accel tcg
            -cpu Westmere,+rdrand -m 4096 -kernel {IMAGE}/vmlinuz -initrd {IMAGE}/initrd
            -smbios type=1,uuid={identity},serial={identity} -device virtio-rng-pci -device virtio-scsi-pci
            -drive if=virtio,format=qcow2,cache=unsafe,file={disk}
            -netdev tap,id=net,script=no,downscript=no,ifname={self.tap}
            -device virtio-net-pci,netdev=net,romfile=,mac={mac_of(address)}
            -serial file:{self.console} -monitor unix:{self.monitor},server=on,wait=off"""
        self.process = subprocess.Popen(["qemu-system-x86_64", *options.split(), "-append", KERNEL_OPTIONS])

    def have_volumes(self, wanted: set[str]) -> None:
        for volume in wanted - self.volumes:
            file = self.work / f"{volume}.raw"
            subprocess.run(["truncate", "--size", "1G", file], check=True)
            self.order(f"drive_add 0 if=none,id={volume},format=raw,file={file}")
            self.order(f"device_add scsi-hd,id={volume}-disk,drive={volume},serial={volume.replace('-', '')}")
        for volume in self.volumes - wanted:
            self.order(f"device_del {volume}-disk")
        self.volumes = wanted

    def order(self, command: str) -> None:
        with socket.socket(socket.AF_UNIX) as monitor:
            monitor.connect(str(self.monitor))
            monitor.sendall(command.encode() + b"\n")
            heard = b""
            while heard.count(b"(qemu)") < 2:
                heard += monitor.recv(65536)

    def end(self) -> None:
        self.process.kill()
        self.process.wait()
        subprocess.run(["ip", "link", "delete", self.tap], check=True)
