"""Scenes whose images repeat, as the frames of a still video do."""


def as_videos(truth, predictions, frames=10):
    """Each image becomes a video, named in the field `video`."""

    def copies(rows, key):
        return [row | {key: row[key] * frames + frame} for row in rows for frame in range(frames)]

    images = [{"id": row["id"], "video": row["id"]} for row in truth["images"]]
    objects = copies(truth["annotations"], "image_id")
    objects = [row | {"id": number} for number, row in enumerate(objects, 1)]
    videos = truth | {"images": copies(images, "id"), "annotations": objects}
    return videos, copies(predictions, "image_id")
