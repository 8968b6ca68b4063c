"""Where the public files come from, and how they get to this machine."""

import hashlib
import os
from pathlib import Path

from hullfit.blocks.extras import require

HOST = "https://raw.githubusercontent.com"
_ZHU = "gaetanosettembre/data_unmixing/29774c39f00d385b1d7898a8b1f26b3710aa036b"
_SAMSON = "deepanshi-s/Hyperspectral-unmixing/d4f62d12de90bfd03597716f15f258d87e0a3b1e"
_JASPER = "harsh-2711/Hyperspectral_Unmixing_Software/6a1bc5d993d9a12690eb1c7fcbfcc87448dfc168"
_HYSU = "Germano-Pansini/SpectralUnmixing-Project/71f58cdc3e80af4856aaf3cc57bfb2c9b11246ef"

# A file's place in a data folder: its address on the host, pinned to a commit, and its SHA-256.
FILES = {
    "samson/Samson.mat": (
        f"{_ZHU}/Datasets/Samson/Samson.mat",
        "1ebacaf7cd32bfc31c0ee3fd56c63a7f29a434893a8b45705fb59cd8a0c8beb6",
    ),
    "samson/Samson_GT.mat": (
        f"{_ZHU}/Datasets/Samson/Samson_GT.mat",
        "ce768182ce5292390180f827ff5769112cf3d299f4e64ab43e950a310b7ec9fa",
    ),
    "samson/samson_1.img.hdr": (
        f"{_SAMSON}/samson/samson_1.img.hdr",
        "3ee2d7c4d1b69e3f1266f570f12ad1553b7d6768bc72a52ca7112d2ba3ca257a",
    ),
    "jasper/jasperRidge2_R198.mat": (
        f"{_ZHU}/Datasets/Jasper/jasperRidge2_R198.mat",
        "0e4118a6452f6044978a8ca3762fb0f791115467904936d463c4e111e56e682e",
    ),
    "jasper/Jasper_GT.mat": (
        f"{_ZHU}/Datasets/Jasper/Jasper_GT.mat",
        "92f5697b43705802b904fd13ba99b6ce65a3d203682864abc3fbec922beec374",
    ),
    "formats/headers_only/jasperRidge2_F224.hdr": (
        f"{_JASPER}/jasperRidge2_F224/jasperRidge2_F224.hdr",
        "1e65277accc7350b9e88522189bb7aee02e255ac5e1718596a12d15822166aed",
    ),
    "dlr_hysu/Full.tif": (
        f"{_HYSU}/Dataset/HySpex/full_hs/Full.tif",
        "37a49d9e21df46fc7ae41f53167de0c2aceed06e028c48239893e206f8c4ccf8",
    ),
    "dlr_hysu/Full.hdr": (
        f"{_HYSU}/Dataset/HySpex/full_hs/Full.hdr",
        "875404b13dfda7e3b77b9448f8e860f73457e3c47302fb85f9d9cc53d2e71e56",
    ),
    "dlr_hysu/All.tif": (
        f"{_HYSU}/Dataset/HySpex/all_targets_hs/All.tif",
        "4fa29e6331ea523f2d58c8d36f06be9712eb477e6e8bab777f81c760317738c2",
    ),
    "dlr_hysu/All.hdr": (
        f"{_HYSU}/Dataset/HySpex/all_targets_hs/All.hdr",
        "905944568eb0b3b897834d56069afe6d2f09d7fc1a2582637e52e8690e0218f1",
    ),
    "dlr_hysu/DLR_HySU_SVC_ASCII.txt": (
        f"{_HYSU}/Dataset/spectral_libraries/SVC_data/DLR_HySU_SVC_ASCII.txt",
        "997d84bbb18dbfc51978b61de4c0d86095ba9331d1ded1697fc003e932e409f1",
    ),
}


def locate(name: str, folder: str | os.PathLike[str] | None) -> Path:
    """A checked copy of a file: from the folder, else from $HULLFIT_DATA, else downloaded once."""
    folder = os.environ.get("HULLFIT_DATA") or None if folder is None else folder
    address, checksum = f"{HOST}/{FILES[name][0]}", FILES[name][1]
    if folder is None:
        return _download(name, address, checksum)
    root = Path(folder).expanduser()
    for path in filter(Path.is_file, (root / name, root / Path(name).name)):
        if hashlib.sha256(path.read_bytes()).hexdigest() != checksum:
            raise ValueError(f"{path} is not the published file (its SHA-256 differs): {address}")
        return path
    raise FileNotFoundError(f"{root} holds no {name}. It can be downloaded from {address}")


def _download(name: str, address: str, checksum: str) -> Path:
    pooch = require("pooch", "datasets", "Without a folder= or HULLFIT_DATA, downloading")
    target = Path(pooch.os_cache("hullfit")) / "data" / name
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        return Path(pooch.retrieve(address, f"sha256:{checksum}", target.name, target.parent))
    except (OSError, ValueError) as error:  # ValueError is a wrong checksum
        raise OSError(
            f"Cannot download {address}: {error}. To work offline, put the file in a folder and "
            "name that with folder= or HULLFIT_DATA"
        ) from None
