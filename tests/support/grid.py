"""Scenes on a coarse grid, so that scores and overlaps tie and land on every boundary."""

from hypothesis import strategies as st

from support.scenes import dataset

# Sides of 32 and 96 give areas on the size boundaries, and their ratios give overlaps of
# exactly 0.5, 0.6, 0.75 and so on.
positions = st.sampled_from([0, 0, 0, 8, 16, 32, 0.1])
sides = st.sampled_from([0, 16, 24, 32, 32, 40, 48, 64, 96, 96, 128, 33.3])
boxes = st.tuples(positions, positions, sides, sides).map(list)
scores = st.one_of(
    st.sampled_from([0.5, 0.5, 0.9, 0.1, 0.0, -0.0, -3.0, 1e300, 5e-324]),
    st.integers(0, 3).map(lambda steps: 0.7 + steps * 2**-53),
    st.floats(allow_nan=False, allow_infinity=False),
)


@st.composite
def scenes(draw, crowds=True):
    images = draw(st.lists(st.integers(0, 40), min_size=1, max_size=4, unique=True))
    classes = draw(st.lists(st.integers(0, 9), min_size=1, max_size=3, unique=True))
    common = {
        "image_id": st.sampled_from(images[:3]),
        "category_id": st.sampled_from(classes),
        "bbox": boxes,
    }
    objects = st.fixed_dictionaries(
        common | {"iscrowd": st.sampled_from([0, 0, 0, int(crowds)])},
        optional={"area": st.sampled_from([0, 1024, 9216, 1023.9, 1e10, 2e10])},
    )
    results = st.fixed_dictionaries(common | {"score": scores, "image_id": st.sampled_from(images)})
    counts = draw(st.integers(0, 14)), draw(st.integers(1, 30))
    rows = [
        draw(st.lists(row, min_size=count, max_size=count))
        for row, count in zip((objects, results), counts, strict=True)
    ]
    return dataset(rows[0], images, classes), rows[1]
