"""`fill` on PNG, JPEG, TIFF and .npy, and on masks as people save them."""

import io
import struct
import zlib
from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile
from helpers import IMAGE_METHODS, block, smooth
from PIL import Image, ImageCms, ImageDraw, ImageOps, PngImagePlugin

from inpaint_core.files import read_field, read_mask

SHAPE = (32, 40)
HOLES = block(SHAPE, slice(8, 16), slice(8, 24))
QUICK = ("--method", "diffusion")


def picture(channels=3, dtype=np.uint8):
    top = np.iinfo(dtype).max
    planes = [smooth(SHAPE, seed, 0.1 * top, 0.9 * top) for seed in range(channels)]
    return np.dstack(planes).squeeze().astype(dtype)


def damaged(image, holes=HOLES):
    image = image.copy()
    image[holes] = 0
    return image


def assert_filled(filled, original, holes=HOLES):
    assert filled.dtype == original.dtype and filled.shape == original.shape
    np.testing.assert_array_equal(filled[~holes], original[~holes])
    assert filled[holes].min() > 0


@pytest.fixture(autouse=True)
def mask(cli):
    Image.fromarray(HOLES).save("mask.png")
    Image.fromarray(damaged(picture())).save("in.png")


@pytest.mark.parametrize("method", IMAGE_METHODS)
@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_depth_and_alpha_are_kept_by_every_method(cli, method, suffix):
    original = picture(4, np.uint16)
    original[..., :3][HOLES] = 0
    if suffix == "png":
        cv2.imwrite("deep.png", original)
    else:
        tifffile.imwrite(
            "deep.tif",
            original[..., [2, 1, 0, 3]],
            compression="lzw",
            extrasamples=[2],
            photometric="rgb",
        )
    run = cli("fill", f"deep.{suffix}", "-o", f"out.{suffix}", "--holes", "mask.png", "-m", method)
    assert "filling 10%" in run.succeeded().out
    filled = (
        cv2.imread("out.png", -1)
        if suffix == "png"
        else tifffile.imread("out.tif")[..., [2, 1, 0, 3]]
    )
    assert_filled(filled, original)
    np.testing.assert_array_equal(filled[..., 3], original[..., 3])


@pytest.mark.parametrize(
    "channels, dtype", [(1, np.uint8), (1, np.uint16), (2, np.uint8), (3, np.uint8)]
)
@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_grey_and_colour(cli, channels, dtype, suffix):
    Image.fromarray(original := picture(channels, dtype)).save(f"a.{suffix}")
    cli("fill", f"a.{suffix}", "-o", f"b.{suffix}", "--holes", "mask.png").succeeded()
    assert_filled(np.array(Image.open(f"b.{suffix}")), original)


@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_a_palette_is_filled_in_colours(cli, suffix):
    (indexed := Image.fromarray(picture()).quantize(16)).save(f"a.{suffix}")
    cli("fill", f"a.{suffix}", "-o", f"b.{suffix}", "--holes", "mask.png", *QUICK).succeeded()
    assert_filled(np.array(Image.open(f"b.{suffix}")), np.array(indexed.convert("RGB")))


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("source, target", [("jpg", "png"), ("png", "png"), ("png", "tif")])
def test_exif_rotation_and_profile(cli, orientation, source, target):
    (exif := Image.Exif())[274] = orientation
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    Image.fromarray(picture()).save(f"a.{source}", exif=exif, icc_profile=profile)
    shown = np.array(ImageOps.exif_transpose(Image.open(f"a.{source}")))
    Image.fromarray(holes := block(shown.shape[:2])).save("shown.png")
    cli(
        "fill", f"a.{source}", "-o", f"b.{target}", "--holes", "shown.png", "-m", "mean"
    ).succeeded()
    assert Image.open(f"b.{target}").info["icc_profile"] == profile
    with Path(f"b.{target}").open("rb") as file:
        filled = np.array(ImageOps.exif_transpose(Image.open(file)))
    assert_filled(filled, shown, holes)
    assert len(np.unique(filled[holes], axis=0)) == 1


def test_png_text_is_kept_and_the_method_recorded_without_folders(cli, tmp_path):
    (text := PngImagePlugin.PngInfo()).add_text("Author", "Zoë")
    Image.fromarray(picture()).save("a.png", pnginfo=text, dpi=(300, 300))
    from inpaint_plugins.pcnn.inpainter import SHIPPED

    method = f"pcnn[weights={SHIPPED / 'images.safetensors'}]"
    cli(
        "fill", "a.png", "-o", "b.png", "--holes", "mask.png", "-m", method, "--seed", 7
    ).succeeded()
    info = Image.open("b.png").info
    assert info["Author"] == "Zoë" and round(info["dpi"][0]) == 300
    assert "method pcnn[weights=images.safetensors], seed 7" in info["inpaint-bench"]


def test_jpeg_is_written_only_when_named(cli):
    for name in ("a.jpg", "b.JPG"):
        Image.fromarray(picture()).save(name, "JPEG")
    cli("fill", "a.jpg", "b.JPG", "-o", "out", "--holes", "mask.png", *QUICK).succeeded()
    assert_filled(np.array(Image.open("out/b.png")), np.array(Image.open("b.JPG")))
    assert (
        "lossy"
        in cli("fill", "a.jpg", "-o", "c.jpg", "--holes", "mask.png", *QUICK).succeeded().err
    )
    cv2.imwrite("deep.png", picture(3, np.uint16))
    cli("fill", "deep.png", "-o", "d.jpg", "--holes", "mask.png").failed_with("cannot hold uint16")


@pytest.mark.parametrize("writer", ["imagej", "shaped", "pages", "pillow"])
def test_tiff_stacks(cli, writer):
    stack = np.stack([picture(1, np.uint16) + z for z in range(6)])
    if writer == "imagej":
        stack = stack.reshape(3, 2, *SHAPE)
        tifffile.imwrite(
            "a.tif",
            stack,
            imagej=True,
            resolution=(2, 2),
            metadata={"axes": "ZCYX", "spacing": 0.5},
        )
    elif writer == "shaped":
        tifffile.imwrite(
            "a.tif", stack, byteorder=">", extratags=[(315, "s", 0, "An artist", True)]
        )
    elif writer == "pages":
        for page in stack:
            tifffile.imwrite("a.tif", page, append=True)
    else:
        first, *rest = map(Image.fromarray, stack)
        first.save("a.tif", save_all=True, append_images=rest, compression="tiff_lzw", dpi=(72, 72))
    cli("fill", "a.tif", "-o", "b.tif", "--holes", "mask.png", *QUICK).succeeded()
    with tifffile.TiffFile("a.tif") as before, tifffile.TiffFile("b.tif") as after:
        assert [s.shape for s in after.series] == [s.shape for s in before.series]
        assert after.imagej_metadata == before.imagej_metadata
        for tag in (259, 282, 315):
            assert after.pages[0].tags.valueof(tag) == before.pages[0].tags.valueof(tag)
        filled = np.reshape([s.asarray() for s in after.series], stack.shape)
    assert_filled(filled, stack, np.broadcast_to(HOLES, stack.shape))
    assert (filled != stack).any()

    Path("cut.tif").write_bytes(Path("a.tif").read_bytes()[:-3000])
    assert (
        cli("fill", "cut.tif", "-o", "c.tif", "--holes", "mask.png").status
        and not Path("c.tif").exists()
    )


def _on_transparency(path, colour):
    Image.fromarray(np.dstack([np.full((*SHAPE, 3), colour), 255 * HOLES]).astype(np.uint8)).save(
        path
    )


def _anti_aliased(path):
    Image.fromarray(cv2.GaussianBlur(255 * HOLES.astype(np.uint8), (3, 3), 0.6)).save(path)


def _palette(path):
    image = Image.fromarray((~HOLES).astype(np.uint8)).convert("P")
    image.putpalette([255, 255, 255, 0, 0, 0])
    image.save(path)


@pytest.mark.parametrize(
    "name, save",
    [
        ("m.png", lambda p: Image.fromarray(HOLES.astype(np.uint8)).save(p)),
        ("m.png", lambda p: Image.fromarray(255 * HOLES.astype(np.uint8)).save(p)),
        ("m.png", lambda p: Image.fromarray(np.where(HOLES, 255, 1).astype(np.uint8)).save(p)),
        ("m.tif", lambda p: Image.fromarray(HOLES).save(p)),
        ("m.png", _palette),
        ("m.png", lambda p: Image.fromarray(HOLES).convert("RGB").save(p)),
        ("m.png", lambda p: Image.fromarray(HOLES).convert("RGBA").save(p)),
        (
            "m.png",
            lambda p: Image.fromarray((HOLES[..., None] * [230, 20, 30]).astype(np.uint8)).save(p),
        ),
        ("m.png", lambda p: Image.fromarray(65535 * HOLES.astype(np.uint16)).save(p)),
        ("m.jpg", lambda p: Image.fromarray(HOLES).convert("RGB").save(p, quality=50)),
        ("m.png", _anti_aliased),
        ("m.png", lambda p: _on_transparency(p, 0)),
        ("m.png", lambda p: _on_transparency(p, 255)),
        ("m.npy", lambda p: np.save(p, HOLES)),
        ("m.npy", lambda p: np.save(p, 1.0 * HOLES)),
    ],
)
def test_masks_as_people_save_them(name, save):
    save(name)
    field = read_field("in.png")
    np.testing.assert_array_equal(read_mask(Path(name), field, marks_holes=True)[0], HOLES)
    np.testing.assert_array_equal(read_mask(Path(name), field, marks_holes=False)[0], ~HOLES)


def test_empty_full_wrong_and_ambiguous_masks(cli):
    Image.new("L", SHAPE[::-1], 0).save("empty.png")
    assert (
        "nothing is missing"
        in cli("fill", "in.png", "-o", "same.png", "--holes", "empty.png").succeeded().err
    )
    np.testing.assert_array_equal(Image.open("same.png"), Image.open("in.png"))
    cli("fill", "in.png", "-o", "b.png", "--keep", "empty.png").failed_with("nothing to fill from")
    Image.new("L", (9, 7), 0).save("small.png")
    cli("fill", "in.png", "-o", "b.png", "--holes", "small.png").failed_with("(7, 9)", "32, 40")
    cli("fill", "in.png", "-o", "b.png", "--mask", "mask.png").failed_with("--holes", "--keep")
    Image.fromarray(picture(1)).save("photo.png")
    cli("fill", "in.png", "-o", "b.png", "--holes", "photo.png").failed_with("looks like no mask")
    ImageDraw.Draw(red := Image.new("RGB", SHAPE[::-1], "white")).line((0, 0, 30, 30), "red", 3)
    red.save("red.png")
    cli("fill", "in.png", "-o", "b.png", "--holes", "red.png").failed_with("colour on white")
    assert not Path("b.png").exists()


def test_masks_may_differ_per_channel(cli, rng):
    holes = rng.random((*SHAPE, 3)) < 0.4
    Image.fromarray(damaged(picture(), holes)).save("a.png")
    Image.fromarray(255 * holes.astype(np.uint8)).save("colours.png")
    np.save("entries.npy", holes)
    cli("fill", "a.png", "-o", "x.png", "--holes", "colours.png").failed_with("--per-channel")
    cli("fill", "a.png", "-o", "b.png", "--holes", "colours.png", "--per-channel").succeeded()
    cli("fill", "a.png", "-o", "c.png", "--holes", "entries.npy").succeeded()
    assert_filled(np.array(Image.open("b.png")), picture(), holes)
    np.testing.assert_array_equal(Image.open("b.png"), Image.open("c.png"))


def test_salt_and_pepper(cli, rng):
    noise = rng.random((*SHAPE, 3)) < 0.3
    Image.fromarray(
        np.where(noise, 255 * rng.integers(2, size=noise.shape), picture()).astype(np.uint8)
    ).save("a.png")
    cli("fill", "a.png", "-o", "b.png", "--saturated").succeeded()
    assert_filled(filled := np.array(Image.open("b.png")), picture(), noise)
    assert np.abs(filled.astype(int) - picture()).mean() < 1


def test_npy_blanks_are_holes_and_can_grow(cli):
    np.save("a.npy", original := np.asfortranarray(smooth(SHAPE, low=1, high=2).astype(">f4")))
    blank = np.load("a.npy")
    blank[15, 20] = np.nan
    np.save("a.npy", blank)
    cli("fill", "a.npy", "-o", "b.npy", "--grow", 3, "-m", "mean", "--preview", "p.png").succeeded()
    disc = np.hypot(*np.ogrid[-15:17, -20:20]) <= 3
    np.testing.assert_array_equal(np.load("b.npy") != original, disc)
    assert np.load("b.npy").dtype == original.dtype and Image.open("p.png").width > 1000


def _huge_png():
    header = b"IHDR" + struct.pack(">IIBBBBB", 2**20, 2**20, 8, 2, 0, 0, 0)
    start = (
        b"\x89PNG\r\n\x1a\n"
        + struct.pack(">I", 13)
        + header
        + struct.pack(">I", zlib.crc32(header))
    )
    return start + Path("in.png").read_bytes()[33:]


@pytest.mark.parametrize(
    "name, content, cause",
    [
        ("cut.png", lambda: Path("in.png").read_bytes()[:900], "truncated"),
        ("text.png", lambda: b"not a picture", "neither a PNG nor a JPEG"),
        ("empty.tif", lambda: b"", "cannot read"),
        ("a.xyz", lambda: b"1 2 3", "none of the formats"),
        ("huge.png", _huge_png, "header claims"),
        (
            "huge.npy",
            lambda: (
                b"\x93NUMPY\x01\x00\x46\x00"
                + b"{'descr':'<f8','fortran_order':False,'shape':(9999999,9999999)}".ljust(70)
            ),
            "header claims",
        ),
    ],
)
def test_a_bad_file_is_named_and_costs_no_other(cli, name, content, cause):
    Path(name).write_bytes(content())
    cli("fill", name, "-o", "b.npy", "--holes", "mask.png").failed_with(name, cause)
    run = cli("fill", name, "in.png", "-o", "out", "--holes", "mask.png", *QUICK)
    assert run.status == 1 and "1 of 2 inputs failed" in run.err
    assert [p.name for p in Path("out").iterdir()] == ["in.png"] and not Path("b.npy").exists()


def test_pickles_are_never_loaded(cli):
    np.save("a.npy", np.array([{}], object))
    cli("fill", "a.npy", "-o", "b.npy").failed_with("allow_pickle=False")


def test_odd_names(cli):
    Path("in.png").rename(name := "my photo: é, [1].PNG")
    cli(
        "fill", name, "-o", "new folder/résultat: 1,2.PNG", "--holes", "mask.png", *QUICK
    ).succeeded()
    assert_filled(np.array(Image.open("new folder/résultat: 1,2.PNG")), picture())


def test_real_photos(cli, real_data):
    for path in sorted(real_data.glob("photos/*")):
        original = np.array(Image.open(path).convert("RGB"))
        Image.fromarray(holes := block(original.shape[:2])).save("m.png")
        cli("fill", path, "-o", "b.png", "--holes", "m.png", "--force", *QUICK).succeeded()
        np.testing.assert_array_equal(
            np.array(Image.open("b.png").convert("RGB"))[~holes], original[~holes]
        )


def test_no_thumbnail_shows_what_was_under_the_holes(cli):
    Image.fromarray(picture()).save(small := io.BytesIO(), "JPEG")
    thumbnail = small.getvalue()
    first = struct.pack("<H HHII I", 1, 274, 3, 1, 3, 26)
    second = struct.pack("<H HHII HHII I", 2, 513, 4, 1, 56, 514, 4, 1, len(thumbnail), 0)
    exif = b"Exif\0\0II*\0\x08\0\0\0" + first + second + thumbnail
    for source, target in (("a.jpg", "b.png"), ("a.jpg", "b.jpg"), ("a.png", "c.png")):
        Image.fromarray(picture()).save(source, exif=exif)
        cli("fill", source, "-o", target, "--holes", "mask.png", *QUICK).succeeded()
        assert thumbnail in Path(source).read_bytes() and thumbnail not in Path(target).read_bytes()
        assert Image.open(target).getexif()[274] == 3


def test_all_labels_of_a_segmentation_count():
    np.save("labels.npy", HOLES * (1 + np.arange(40) % 5))
    np.testing.assert_array_equal(
        read_mask(Path("labels.npy"), read_field("in.png"), marks_holes=True)[0], HOLES
    )


def test_a_mask_follows_the_datas_channel_axis(cli, rng):
    np.save("a.npy", data := smooth((12, 12, 6), low=1, high=2))
    np.save("m.npy", holes := rng.random(data.shape) < 0.2)
    cli(
        "fill", "a.npy", "-o", "b.npy", "--holes", "m.npy", "--channel-axis", -1, *QUICK
    ).succeeded()
    np.testing.assert_array_equal(np.load("b.npy") != data, holes)


def test_each_tiff_page_keeps_its_own_tags(cli):
    for page in range(3):
        tifffile.imwrite(
            "a.tif", picture(1), append=True, metadata=None, description=f"page {page}"
        )
    cli("fill", "a.tif", "-o", "b.tif", "--holes", "mask.png", *QUICK).succeeded()
    with tifffile.TiffFile("b.tif") as file:
        assert [page.description for page in file.pages] == ["page 0", "page 1", "page 2"]


def test_a_folder_filled_in_place_keeps_its_mask(cli):
    Image.fromarray(picture(4)).convert("CMYK").save("print.jpg")
    cli("fill", ".", "-o", ".", "--holes", "mask.png", "--force", *QUICK).succeeded()
    np.testing.assert_array_equal(Image.open("mask.png"), HOLES)
    assert_filled(np.array(Image.open("in.png")), picture())
    assert Image.open("print.tif").mode == "CMYK"


@pytest.mark.parametrize("source, target", [("a.jpg", "b.tif"), ("a.tif", "b.png")])
def test_exif_is_not_dropped_in_silence(cli, source, target):
    exif = Image.Exif()
    exif[34665] = {36867: "2020:01:02 03:04:05"}
    picture = Image.fromarray(smooth((20, 20), high=255).astype(np.uint8))
    command = ("fill", source, "-o", target, "--saturated", "-m", "mean", "--force")
    picture.save(source, exif=exif.tobytes())
    assert "EXIF" in cli(*command).succeeded().err
    picture.save(source)
    assert "EXIF" not in cli(*command).succeeded().err
