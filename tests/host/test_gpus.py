"""Against a script that answers in nvidia-smi's formats."""

import os

import pytest

from pool_daemons.startd.host import gpus

FIRST, SECOND = "GPU-0a1b2c3d-0000-4000-8000-000000000001", "GPU-4e5f6a7b-0000-4000-8000-000000000002"
NVIDIA_SMI = f"""case "$1" in
--query-gpu=*)
    echo "{FIRST}, NVIDIA GeForce RTX 3090, 00000000:01:00.0, 24576, 8.6, [N/A], 550.54.15"
    echo "{SECOND}, NVIDIA A100-SXM4-40GB, 00000000:4F:00.0, 40960, 8.0, Enabled, 550.54.15";;
-q) printf 'Driver Version     : 550.54.15\\nCUDA Version       : 12.4\\n';;
-L) echo "GPU 0: NVIDIA GeForce RTX 3090 (UUID: {FIRST})"
    echo "GPU 1: NVIDIA A100-SXM4-40GB (UUID: {SECOND})"
    cat instances 2>/dev/null || true;;
esac"""


@pytest.fixture(autouse=True)
def driver(no_real_gpus, monkeypatch, tmp_path, script):
    monkeypatch.setattr(gpus, "DRIVER_SIGNS", (str(script("nvidia-smi", NVIDIA_SMI)),))
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")


def test_gpus_are_found_with_the_properties_that_jobs_ask_about(describe):
    machine = describe()
    assert machine.slots[0].devices == {"GPUs": ["GPU-0a1b2c3d", "GPU-4e5f6a7b"]}
    assert dict(machine.device_properties["GPU-4e5f6a7b"].items()) == {
        "Id": "GPU-4e5f6a7b",
        "DeviceUuid": SECOND[4:],
        "DeviceName": "NVIDIA A100-SXM4-40GB",
        "DevicePciBusId": "0000:4F:00.0",
        "Capability": 8.0,
        "GlobalMemoryMb": 40960,
        "ECCEnabled": True,
        "NvidiaDriver": "550.54.15",
        "DriverVersion": 12.4,
        "MaxSupportedVersion": 12040,
    }
    assert [machine.facts.get(name) for name in ("TotalGPUs", "GPUs_DriverVersion", "GPUs_Capability")] == [
        2,
        12.4,
        None,
    ]


def test_a_split_card_is_offered_as_its_parts(describe, tmp_path):
    (tmp_path / "instances").write_text(
        "  MIG 3g.20gb     Device  0: (UUID: MIG-aaaaaaaa-1)\n  MIG 1c.1g.5gb   Device  1: (UUID: MIG-bbbbbbbb-2)\n"
    )
    found = {name: ad["GlobalMemoryMb"] for name, ad in describe().device_properties.items()}
    assert found == {"GPU-0a1b2c3d": 24576, "MIG-aaaaaaaa-1": 19073, "MIG-bbbbbbbb-2": 4768}


def test_discovery_options(describe):
    shared = describe("GPU_DISCOVERY_EXTRA = -divide 2 -packed -uuid")
    assert shared.slots[0].devices["GPUs"] == [FIRST, FIRST, SECOND, SECOND]
    assert shared.device_properties[FIRST]["GlobalMemoryMb"] == 12288
    old_style = describe("MACHINE_RESOURCE_INVENTORY_GPUs = /absent/condor_gpu_discovery -properties -repeat 3")
    assert old_style.slots[0].amounts["GPUs"] == 6
    assert "GPUs" not in describe("STARTD_DETECT_GPUS =").slots[0].amounts


def test_a_broken_driver_is_a_warning_and_no_driver_is_silence(describe, script, monkeypatch):
    script("nvidia-smi", "echo 'Driver/library version mismatch'; exit 18")
    machine = describe()
    assert "GPUs" not in machine.slots[0].amounts
    assert "version mismatch" in machine.warnings[0]
    monkeypatch.setattr(gpus, "DRIVER_SIGNS", ())
    assert describe().warnings == []
