import json

import numpy as np
import pytest
from PIL import Image

from anonymizer.core.regions import Kind
from anonymizer.errors import InputError
from calibration.datasets import read_dataset
from calibration.datasets.pictures import loadable
from tests import scenes

BOX = [10.5, 20, 50.5, 80]
COCO = {
    "images": [{"id": 1, "file_name": "a.jpg"}, {"id": 2, "file_name": "b.jpg"}],
    "categories": [{"id": 1, "name": "car"}, {"id": 2, "name": "Face"}],
    "annotations": [
        {"image_id": 1, "category_id": 2, "bbox": [10.5, 20, 40, 60]},
        {"image_id": 2, "category_id": 1, "bbox": [0, 0, 9, 9]},
    ],
}


@pytest.fixture
def read(tmp_path):
    for name in ("images/a.jpg", "images/b.jpg", "originalPics/a.jpg", "originalPics/b.jpg"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        Image.new("RGB", (200, 100)).save(tmp_path / name)

    def read_labels(name, text):
        (path := tmp_path / name).parent.mkdir(exist_ok=True)
        path.write_bytes(text.encode(errors="surrogateescape"))
        photos = read_dataset(tmp_path if name.endswith(".txt") else path, [8])
        return photos[:2]

    return read_labels


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("FDDB-folds/FDDB-fold-08-ellipseList.txt", "a\n1\n30 20 1.5707963 30.5 50  1\nb\n0\n"),
        ("bbx_gt.txt", "b.jpg\n0\n" + "0 " * 10 + "\r\n\r\na.jpg\n1\n10.5 20 40 60 0 0 0 0 0 0 \n"),
        ("coco.JSON", "\ufeff" + json.dumps(COCO)),
        ("labels/a.txt", "\n0 0.1525 0.5 0.2 0.6\r\n"),
        ("labels/a.txt", "0 0.1525 0.5 0.2 0.6" + " 0.15 0.5" * 5),
        ("boxes.csv", "image,x1,y1,x2,y2\na.jpg,10.5,20,50.5,80\nb.jpg,,,,\n"),
        (
            "boxes.csv",
            "\ufeffFaces, week 3\r\n\r\nFile Name;X;Y;Width;Height\r\n"
            ";;;;\r\n a.jpg ;10,5;20;40;60\r\nb.jpg",
        ),
        (
            "boxes.tsv",
            'note\tYMIN\txmin\txmax\tymax\tpath\n"a\tb"\t2e1\t10.5\t50.5\t80\ta.jpg\n\t\t\t\t\tb.jpg\n',
        ),
    ],
)
def test_every_layout_gives_the_same_faces(read, name, text):
    photos = sorted(read(name, text), key=lambda photo: photo.path)
    assert [photo.path.name for photo in photos] == ["a.jpg", "b.jpg"]
    np.testing.assert_allclose(photos[0].xyxy, [BOX], atol=1e-3)
    assert not len(photos[1].xyxy)


@pytest.mark.parametrize("spelling", ["1050.25", "1050,25", "1,050.25", "1.050,25", "1\xa0050,25"])
def test_numbers_are_read_however_they_are_grouped(read, spelling):
    photos = read("boxes.csv", f"image;x1;y1;x2;y2\na.jpg;1;2;{spelling};40\nb.jpg;NA;NaN;;")
    assert [photo.xyxy.tolist() for photo in photos] == [[[1, 2, 1050.25, 40]], []]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("boxes.csv", "a.jpg,1,2,30,40\n", "no header row"),
        ("boxes.csv", "image,x1,y1,x2,y2\n", "no rows"),
        ("boxes.csv", "image,x1,y1,x2,y2\n\na.jpg,1,2,nan,40\n", "line 3: x2 is 'nan'"),
        ("boxes.csv", "image,x1,y1,x2,y2\na.jpg,1,5,2,30,40\n", "line 2: it has more cells"),
        ("boxes.csv", "image;x1;y1;x2;y2\na.jpg;1;2;1,030;40\n", "may be thousands"),
        ("boxes.csv", "image,x1,y1,x2,y2\na.jpg,.1,.2,.3,.4\n", "boxes are in pixels"),
        ("boxes.csv", "image,x1,y1,x2,y2\nc.jpg,1,2,30,40\n", "c.jpg, which is missing"),
        ("boxes.csv", "image,x1,y1,x2,y2\n\udce9.jpg,1,2,30,40\n", "save it as UTF-8"),
        ("coco.json", json.dumps(COCO).replace("Face", "head"), "--category"),
        ("boxes.csv", "file,frame,x1,y1,x2,y2\na.jpg,1.5,1,2,30,40\n", "frames are whole"),
        (
            "boxes.csv",
            "file,kind,x1,y1,x2,y2\na.jpg,face,1,2,9,9\na.jpg,no,1,2,9,9",
            "kind is 'no'",
        ),
        (
            "coco.json",
            json.dumps(
                COCO
                | {
                    "categories": [{"id": 1, "name": "plate"}],
                    "annotations": COCO["annotations"][1:],
                }
            ),
            "labels no faces",
        ),
        ("coco.json", "[]", "not COCO JSON"),
        ("labels/a.txt", "0 30 50 40 60\n", "a.txt, line 1"),
        ("labels/a.txt", "0 .1 .2 .3 .2 .3 .6 .1 .6\n", "line 1: these are outlines"),
        ("labels/a.txt", f"0{' .2' * 10}\n0{' .2' * 12}\n", "line 2: these are outlines"),
        ("bbx_gt.txt", "a.jpg\n2\n1 2 3 4 0 0 0 0 0 0\n", "line 1"),
    ],
)
def test_bad_labels_are_refused_with_their_place_and_cause(read, name, text, cause):
    with pytest.raises(InputError, match=cause):
        read(name, text)


def test_a_videos_labels_meet_their_frames_in_whatever_order_they_are_listed(tmp_path):
    video = scenes.write_video(tmp_path / "in.mp4")
    (labels := tmp_path / "labels.csv").write_text(
        "file,frame,kind,x1,y1,x2,y2\n"
        "in.mp4,7,face,1,2,30,40\nin.mp4,2,Face,5,6,30,40\nin.mp4,4,face,,,,\n"
        "in.mp4,7,plate,50,50,90,60\n./in.mp4,7,,9,9,20,20\n"
    )
    photos = read_dataset(labels, [8])
    assert [(photo.frame, len(photo.xyxy)) for photo in photos] == [(2, 1), (4, 0), (7, 2)]
    frames = scenes.read_video(video)
    for item in loadable(photos + photos):
        likeness = [scenes.psnr(item.load()[1], frame) for frame in frames]
        assert np.argmax(likeness) == item.photo.frame
    assert read_dataset(labels, [8], kind=Kind.PLATE)[2].xyxy[0].tolist() == [50, 50, 90, 60]


@pytest.mark.parametrize(("frame", "cause"), [("8", "ends before"), ("", "must name a frame")])
def test_a_label_without_a_frame_to_lie_on_is_refused(clip, frame, cause):
    (labels := clip.with_name("a.csv")).write_text(
        f"file,frame,x1,y1,x2,y2\nin.mp4,{frame},1,2,9,9"
    )
    with pytest.raises(InputError, match=cause):
        list(loadable(read_dataset(labels, [8])))


@pytest.mark.parametrize("images", [None, "card", "card/monday"])
def test_names_may_start_from_where_the_export_was_made(tmp_path, monkeypatch, images):
    monkeypatch.chdir(tmp_path)
    for folder in ("card/monday", "labels"):
        (tmp_path / folder).mkdir(parents=True)
    Image.new("RGB", (20, 10)).save(photo := tmp_path / "card/monday/a.jpg")
    (labels := tmp_path / "labels/a.csv").write_text("file,x1,y1,x2,y2\ncard/monday/a.jpg,1,2,9,9")
    assert read_dataset(labels, [8], images and tmp_path / images)[0].path.samefile(photo)


@pytest.mark.parametrize(("stored", "listed"), [("\xe9", "e\u0301"), ("e\u0301", "\xe9")])
def test_a_name_is_found_however_its_accents_are_stored(tmp_path, stored, listed):
    Image.new("RGB", (9, 9)).save(photo := tmp_path / f"caf{stored}.png")
    (labels := tmp_path / "a.csv").write_text(f"file,x1,y1,x2,y2\ncaf{listed}.png,1,1,5,5", "utf-8")
    assert read_dataset(labels, [])[0].path.samefile(photo)
