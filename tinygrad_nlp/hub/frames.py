"""Adding markers such as [CLS] and [SEP] around a text or a pair, and truncating to fit."""

from typing import Any

from tinygrad_nlp.errors import InputError


class Frame:
    """The markers' positions, learned from the `tokenizers.Encoding` of a sample text or pair."""

    def __init__(self, sample: Any) -> None:
        self.markers: list[list[int]] = [[]]  # before the first text, and after each text
        self.marker_segments: list[list[int]] = [[]]
        self.text_segments: list[int] = []
        for id, segment, text in zip(sample.ids, sample.type_ids, sample.sequence_ids):
            if text is None:
                self.markers[-1].append(id)
                self.marker_segments[-1].append(segment)
            elif text == len(self.text_segments):
                self.text_segments.append(segment)
                self.markers.append([])
                self.marker_segments.append([])

    def around(
        self, texts: list[list[int]], max_tokens: int | None, keep_end: bool = False
    ) -> tuple[list[int], list[int]]:
        """The ids of the texts between their markers, and the segment of each id."""
        lengths = [len(text) for text in texts]
        if max_tokens is not None:
            room = max_tokens - sum(map(len, self.markers))
            if room < len(texts):
                raise InputError(
                    f"{max_tokens} tokens leave no room for text between the special tokens. Allow "
                    "more tokens."
                )
            lengths = _fitted(lengths, room)
        ids = list(self.markers[0])
        segments = list(self.marker_segments[0])
        for at, (text, length) in enumerate(zip(texts, lengths)):
            ids += text[len(text) - length :] if keep_end else text[:length]
            ids += self.markers[at + 1]
            segments += [self.text_segments[at]] * length + self.marker_segments[at + 1]
        return ids, segments


def _fitted(lengths: list[int], room: int) -> list[int]:
    """Of two texts, the shorter keeps up to half of the room, and the longer gets the rest."""
    if len(lengths) == 1:
        return [min(lengths[0], room)]
    shorter = min(*lengths, room // 2)
    longer = min(max(lengths), room - shorter)
    return [longer, shorter] if lengths[0] > lengths[1] else [shorter, longer]
