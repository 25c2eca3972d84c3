"""Pictures of the data: sample images, a flat embedding, decision regions and unseen images."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, to_rgba_array
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from pqk.analysis.audit import is_exact
from pqk.analysis.breakdown import level_text
from pqk.analysis.sampling import sample_positions
from pqk.arrays import Floats
from pqk.data.dataset import Dataset
from pqk.events import silenced
from pqk.learn.study import Study
from pqk.report.canvas import INK, MODEL_TITLES, WIDTH, blank, panels, place, png, shortened

# Paul Tol's "muted" scheme and black. Clusters are also named, so colour is never the only cue.
CLASS_COLOURS = to_rgba_array(
    "#332288 #88ccee #44aa99 #117733 #999933 #ddcc77 #cc6677 #882255 #aa4499 #555555".split()  # noqa: SIM905
)
GRID_SIDE = 150
MOST_GRID_QUBITS = 10
MOST_POINTS = 1500
KEY_COLUMNS = 3
SAMPLE_IMAGES = 10
UNSEEN_IMAGES = 5


def draw_pictures(study: Study) -> dict[str, bytes]:
    """Whichever pictures the data allows. Only exact backends are asked for further rows."""
    train, spare = study.split.train, study.split.spare
    pictures = {}
    if train.image_shape is not None:
        pictures["images.png"] = _images_figure(train)
    classes = study.problem.classes
    if study.classical.train.shape[1] != 2 or classes is None or len(classes) > len(CLASS_COLOURS):
        return pictures
    cheap = is_exact(study.projector)
    unseen = None
    with silenced():
        if cheap and spare is not None and spare.image_shape is not None:
            unseen = spare.take(sample_positions(len(spare), UNSEEN_IMAGES, study.problem.seed))
            pictures["unseen_images.png"] = _unseen_figure(study, unseen)
        pictures["embedding.png"] = _embedding_figure(study, unseen)
        if cheap and study.projector.encoding_.circuit.num_qubits <= MOST_GRID_QUBITS:
            pictures["decision_regions.png"] = _regions_figure(study)
    return pictures


def _predict(study: Study, model: str, features: Floats) -> np.ndarray:
    if model == "quantum":
        return study.quantum.tuned.predict(study.projector.transform(features))
    return study.classical.tuned.predict(features)


def _image_row(images: Dataset, titles: Sequence[str], side: float, top: float) -> Figure:
    figure = blank(side + top + 0.1)
    pixels = images.table.to_numpy(dtype=float).reshape(len(images), *(images.image_shape or ()))
    step = WIDTH / len(images)
    for index, (image, title) in enumerate(zip(pixels, titles, strict=True)):
        axes = place(figure, step * index + (step - side) / 2, 0.1, side, side)
        axes.imshow(image, cmap="gray_r")
        axes.set_title(title, loc="center", size=9)
        axes.set_axis_off()
    return figure


@png
def _images_figure(train: Dataset) -> Figure:
    firsts = train.take(np.unique(train.target, return_index=True)[1][:SAMPLE_IMAGES])
    return _image_row(firsts, shortened(firsts.target.tolist(), 10), side=0.7, top=0.3)


@png
def _unseen_figure(study: Study, unseen: Dataset) -> Figure:
    features = study.preprocessor.transform(unseen.table)
    said = [shortened(_predict(study, m, features).tolist(), 8) for m in ("quantum", "classical")]
    titles = [
        f"{_letter(index)}: true {true}\nquantum {said[0][index]}, classical {said[1][index]}"
        for index, true in enumerate(shortened(unseen.target.tolist(), 8))
    ]
    return _image_row(unseen, titles, side=1.0, top=0.5)


def _letter(index: int) -> str:
    return chr(ord("A") + index)


@png
def _embedding_figure(study: Study, unseen: Dataset | None) -> Figure:
    figure, (axes,) = _keyed_panels(study, 1)
    _draw_rows(axes, study)
    if unseen is not None:
        points = study.preprocessor.transform(unseen.table)
        axes.scatter(
            points[:, 0], points[:, 1], s=190, marker="*", color="white", edgecolors=INK, zorder=5
        )
        for index, point in enumerate(points):
            axes.annotate(
                _letter(index),
                tuple(point),
                (26, 20 - 44 * (index % 2)),
                textcoords="offset points",
                weight="bold",
                color="white",
                bbox={"boxstyle": "circle,pad=0.25", "fc": INK, "ec": "white"},
                zorder=6,
                arrowprops={"arrowstyle": "-", "color": INK},
            )
    return figure


@png
def _regions_figure(study: Study) -> Figure:
    figure, axes = _keyed_panels(study, 2)
    features = np.vstack([study.classical.train, study.classical.test])
    low, high = features.min(axis=0), features.max(axis=0)
    # The grid stays within the rows' range, outside which a circuit may not be defined.
    grid = np.stack(np.meshgrid(*np.linspace(low, high, GRID_SIDE).T), axis=-1).reshape(-1, 2)
    classes = np.unique(study.split.train.target)
    for panel, model in zip(axes, ("quantum", "classical"), strict=True):
        panel.imshow(
            np.searchsorted(classes, _predict(study, model, grid)).reshape(GRID_SIDE, GRID_SIDE),
            cmap=ListedColormap(_colours(len(classes))),
            vmin=-0.5,
            vmax=len(classes) - 0.5,
            alpha=0.25,
            origin="lower",
            aspect="auto",
            extent=(low[0], high[0] + 1e-9, low[1], high[1] + 1e-9),
        )
        _draw_rows(panel, study, size=0.6)
        panel.set_title(MODEL_TITLES[model])
    return figure


def _colours(count: int) -> Floats:
    """Few classes take colours from all along the scheme, where they differ most."""
    return CLASS_COLOURS[np.linspace(0, len(CLASS_COLOURS), count, endpoint=False).astype(int)]


def _draw_rows(axes: Axes, study: Study, size: float = 1.0) -> None:
    train, test, features = study.split.train, study.split.test, study.classical
    classes = np.unique(train.target)
    colours = _colours(len(classes))
    for part, rows, marker in ((train, features.train, "o"), (test, features.test, "^")):
        shown = sample_positions(len(part), MOST_POINTS)
        shown = shown[np.isin(part.target[shown], classes)]
        axes.scatter(
            rows[shown, 0],
            rows[shown, 1],
            c=colours[np.searchsorted(classes, part.target[shown])],
            s=size * (16 if part is train else 26),
            marker=marker,
            edgecolors=INK,
            linewidths=0 if part is train else 0.4,
            clip_on=False,
        )
    for label, name, colour in zip(classes, _badges(classes), colours, strict=True):
        x, y = np.median(features.train[train.target == label], axis=0)
        badge = {"boxstyle": "round,pad=0.2", "fc": "white", "ec": colour, "alpha": 0.9}
        axes.text(x, y, name, ha="center", va="center", weight="bold", bbox=badge, zorder=7)
    across, up = shortened(study.preprocessor.feature_names, 40)
    axes.set(xlabel=across, ylabel=up)


def _badges(classes: np.ndarray) -> list[str]:
    """The classes' names if all are short, or else their numbers."""
    names = [level_text(label) for label in classes.tolist()]
    return names if max(map(len, names)) <= 3 else [f"#{n + 1}" for n in range(len(names))]


def _keyed_panels(study: Study, count: int) -> tuple[Figure, list[Axes]]:
    """Panels under a key to the markers, and above one to the classes if they are numbered."""
    classes = np.unique(study.split.train.target)
    badges, names = _badges(classes), shortened(list(map(level_text, classes.tolist())), 28)
    key_height = 0 if badges == names else 0.15 + 0.21 * -(-len(classes) // KEY_COLUMNS)
    figure, axes = panels(count, 4.6 + key_height, top=0.5, gap=0.7, bottom=0.55 + key_height)
    markers = [Line2D([], [], ls="", marker=marker, color=INK, ms=5) for marker in "o^"]
    figure.legend(markers, ["training row", "test row"], loc="upper right", ncols=2)
    if key_height:
        dots = [Line2D([], [], ls="", marker="o", color=c) for c in _colours(len(classes))]
        entries = [f"{badge} {name}" for badge, name in zip(badges, names, strict=True)]
        figure.legend(dots, entries, loc="lower center", ncols=KEY_COLUMNS)
    return figure, axes
