"""The shipped re-analysis gives the figures of Elmunzer et al. (2012), to the digits that they print."""

import shutil

from pages import ROOT
from study import Study


def test_indomethacin_trial_reproduces_its_published_result(tmp_path):
    study = Study(shutil.copytree(ROOT / "specs/indomethacin", tmp_path / "trial"))
    study.lock()
    result = study.run()
    statistics = result.analyses["primary"].statistics
    for arm, (events, n, percent) in {"1_indomethacin": (27, 295, 9.2), "0_placebo": (52, 307, 16.9)}.items():
        assert (statistics[f"events[{arm}]"].value, statistics[f"n[{arm}]"].value) == (events, n)
        assert round(100 * statistics[f"risk[{arm}]"].value, 1) == percent
    assert round(statistics["fisher"].p, 3) == 0.005
    assert (result.verdict, result.prespecified) == ("PASS", False)
