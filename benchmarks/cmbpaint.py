"""Ten draws by CMB-PAInT: ``python -m benchmarks.cmbpaint MAP MASK FOLDER``.

It needs ``pip install cmbpaint mpich``, and a map in mK at nside 32.
"""

import os
import sys
from pathlib import Path

import healpy
import numpy as np

from inpaint_plugins.sky.theory import camb_spectrum, gaussian_beam

NSIDE, LMAX, DRAWS = 32, 95, 10


def main(sky: str, mask: str, folder: str) -> None:
    import CMBPAInT
    from CMBPAInT.CMB_PAInT import CMB_PAInT

    package = str(Path(CMBPAInT.__file__).parent)
    os.environ["PYTHONPATH"] = os.pathsep.join([package, os.environ.get("PYTHONPATH", "")])
    healpy.write_map(f"{folder}/sky.fits", 1e3 * healpy.read_map(sky), dtype=float)
    np.save(f"{folder}/cl.npy", camb_spectrum(LMAX) * gaussian_beam(75, LMAX) ** 2)
    peer = CMB_PAInT(
        Cls=f"{folder}/cl.npy", Nside=NSIDE, Lmax=LMAX, Out_PATH=f"{folder}/matrices",
        Inp_In_PATH=folder, Inp_Out_PATH=f"{folder}/draws", In_Name="sky.fits", Num_Sims=DRAWS,
        Single=True, No_Z=False, Cons_Uncons=False, Fields=1, Zbar_PATH=None, I_Mask=mask,
        Chunks=3072, job_name="peer", Noise_Level=10, local=True, ntasks_cov=2, ntasks_inp=1,
    )  # fmt: skip
    peer.generate_config_file()
    peer.calculate_covariance_matrix(package)
    peer.calculate_chol(package)
    peer.calculate_inp(package)
    if len(list(Path(folder, "draws").rglob("*.fits"))) < DRAWS:
        sys.exit("CMB-PAInT wrote no draws")


if __name__ == "__main__":
    main(*sys.argv[1:])
