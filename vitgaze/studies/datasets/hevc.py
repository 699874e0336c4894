"""The data set of Xu et al. (2017): 32 people watching video-coding test clips of 5 to 25 s."""

from collections.abc import Iterator
from pathlib import Path

import h5py
import pandas as pd

from vitgaze.studies.assembly import RawClip, RawStudy, outline
from vitgaze.studies.clock import Recording
from vitgaze.studies.download import Repository
from vitgaze.studies.stimuli.video import open_known_video

REPOSITORY = Repository(
    "remega/video_database",
    "80711cd0723fade3a85929fd9926aafef089bf46",
    {
        "video_database.mat": "206c87d6e01bee90ea11588c8fbb2bef9c5ae392559a7490a3adb3c6fcdd9a34",
        "videos/BQMall.avi": "e035c4ec8c072b85b62875e00864e8aadea7ece3ec51906c091bbe935dc33fbb",
        "videos/BQSquare.avi": "45dfbb427794f59946cd75ac265721044b28138c4379653816e5ac7f7b891f5b",
        "videos/BQTerrace.avi": "3a3f069d95ed4e5f56166c7fdc84bb10de6122286c65f95aec342118c4d56ceb",
        "videos/Basketball Drive.avi": "8b196dd0e3ecf1bab7d26cb4b1edce3283b125eac2e72d7d81ff9a3070545f7b",
        "videos/BasketballDrill.avi": "55c33adc059d09645cb12463996d530defcd4f5d3b3d27fbb2bac447b76aa91d",
        "videos/BasketballPass.avi": "362ca12ace768eddca92ea540ac0da72768b2860a71e8085088527fcb71518c0",
        "videos/BlowingBubbles.avi": "cbd58b501835cfb1579ca5c13b351dbfadc69aa5875b2bc42f2e0a57f28ddb50",
        "videos/Cactus.avi": "adfceb741d4bf73e6d1b42b1d28a9f3643f5c4ace7a776ad0ac61095fb84a983",
        "videos/ChinaSpeed.avi": "755abd0f986d53239f9dc8310b04fa2511005240c2a286170e300efc7b465909",
        "videos/Couple.avi": "f91abd8d11bf2903d01f4673fa4346dac23ec829013c78799458dc6b00353555",
        "videos/Female.avi": "cded3cdfb388bcc1b7f1eb247dd9742969b73f9e28ddfb60fe560e0329b7bc57",
        "videos/FourPeople.avi": "afe501a86c781aa1145b39fdbcc52c18d7fbce9f1937e963425c8fb521cc8127",
        "videos/Johnny.avi": "2b492f5e9f269247c7108a6c03ffa2eead1564deada688b45bf0548ae99fd33b",
        "videos/Keiba.avi": "8b66e0bac6b9988ce63a692c8beb2dfcf3301b05b8171f56030d72fcee2fdade",
        "videos/Kimono.avi": "41f83d42bc9a64837e8ee496f077d3d45d7a51854da1717a165f2668b015d9af",
        "videos/KristenAndSara.avi": "c6f614acec6a353aa8532611684ae107947ebcfbe07b6ac028f9df6678b0d5cf",
        "videos/Male.avi": "0253fb0c8f8abc1eae172e0e34031a1a5dd10a63518709836031422abc9a64e4",
        "videos/ParkScene.avi": "8dac831e4079b77f953853e4ee39b20c433caee5107221e20c33b3938ff4a1d6",
        "videos/PartyScene.avi": "eac9f737f8ff5926c658d8a949edf1628be2dbca6c36eaaaabe57478b5567269",
        "videos/PeopleOnStreet.avi": "af7cbe1de526f3e1325655daece95b346ee3af79457f9424b7c1248ad61a5947",
        "videos/RaceHorsesC.avi": "7c54e139da5ee743e487c7dd3f1f950b1d83a7a2a9936ed14c9371f381f4f3ef",
        "videos/Simo.avi": "ffd4f9f61f56ccbeae855a9d3fef4cabf300b1d0730d3a6cbc07937e7b512a7f",
        "videos/SlideEditing.avi": "3ec6523318f5ec2d37e48e636b4bcad6c9f0e14f48814a6f645fa2d069582a4f",
        "videos/SlideShow.avi": "52fff2d80e0758fcfd389a4acddb86893a2ae685961fe2ba8f1e92a8191c33f6",
        "videos/Tennis.avi": "24105b068fb51d0fb459f7956fdf0e4278d893a3705968db8d8f5f5000edd4d0",
        "videos/Traffic.avi": "82289f7f22a561519e5750b8e9a9bc4ff9c086562b445ab1802d566c8f88f89d",
        "videos/Vidyo1.avi": "a241c8bc737438edc20d6e6990240d814530a00a6f55bd99c5cf4fce509e2028",
        "videos/Vidyo3.avi": "23ed0b36e590474a35ad4741fec3369271ee3b16a65ccd32b8a46393e9a1345f",
        "videos/Vidyo4.avi": "4b8bb062088bdc6ba897000859b10f215422bde3045da7a33b379ba22ccb537f",
        "videos/Yan.avi": "41875a0fb46facd26055c8ee524587f3b7da1e84af34ef7cc8aa79842803964c",
    },
)
# Lee has 8 s of gaze for 6 s of video. The others repeat other clips' scenes, and would leak between folds.
LEFT_OUT = ("Lee", "RaceHorsesD", "BasketballDrillText")
FILE_NAMES = {"BasketballDrive": "Basketball Drive"}  # where the table spells a clip otherwise
COLUMNS = ["viewer", "video", "onset", "duration", "x", "y"]  # viewers and videos count from 1; ms; pixels
CREDIT = (
    "The hevc study is from Xu, Jiang, Sun, Ye and Wang (2017), IEEE Transactions on Image Processing "
    f"26:369, github.com/{REPOSITORY.name}. Cite it if you use it, and do not pass its files on."
)


def read(url: str | None) -> RawStudy:
    folder = REPOSITORY.download(url)
    names, fixations = _read_table(folder / "video_database.mat")
    kept = {number: name for number, name in enumerate(names, start=1) if name not in LEFT_OUT}
    clips = []
    for name in kept.values():
        file = f"videos/{FILE_NAMES.get(name, name)}.avi"
        clips.append(RawClip(name, open_known_video(folder / file, REPOSITORY.files[file])))
    return RawStudy(outline("hevc", credit=CREDIT), clips, _recordings(fixations, kept))


def _read_table(path: Path) -> tuple[list[str], pd.DataFrame]:
    """Read the videos' names and the fixations. MATLAB v7.3 is HDF5, with text as UTF-16 numbers."""
    with h5py.File(path, locking=False) as file:  # some network file systems cannot lock
        table = file["video_database"]
        names = [file[cell][()].tobytes().decode("utf-16-le") for cell in table["video_names_list"][0]]
        return names, pd.DataFrame(table["fixdata"][()].T, columns=COLUMNS)


def _recordings(fixations: pd.DataFrame, clip_names: dict[int, str]) -> Iterator[Recording]:
    fixations = fixations[fixations["video"].isin(clip_names)]  # this drops the one row with no video too
    for (viewer, video), rows in fixations.groupby(["viewer", "video"]):
        onsets, durations = rows["onset"].to_numpy() / 1000, rows["duration"].to_numpy() / 1000
        gaze = rows[["x", "y"]].to_numpy()
        yield Recording(f"p{int(viewer):02}", clip_names[int(video)], onsets, gaze, durations)
