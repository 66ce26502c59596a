"""Edited films with known transitions, as thumbnails, with the things that look like transitions and are none."""

from dataclasses import dataclass

import cv2
import numpy as np
from footage import Take

SHAPES = [(22, 40), (22, 40), (22, 40), (30, 40), (27, 40), (17, 40), (40, 22)]  # of thumbnails
FOLDER_SHARES = {"general": 0.24, "motion": 0.1, "conversation": 0.08, "sources": 0.22, "talkers": 0.1, "images": 0.26}
JOINT_SHARES = {"cut": 0.42, "dissolve": 0.36, "fade": 0.11, "wipe": 0.11}
BLACK, WHITE = np.float32([16, 128, 128]), np.float32([235, 128, 128])
FILM_FRAMES = 500


@dataclass
class Film:
    thumbnails: np.ndarray  # uint8 (frames, 3 * height, width)
    transitions: list[tuple[int, int, int]]  # its first frame, the new shot's first, and the first after it


class Editor:
    """Makes random films. Frames are float32 (frames, height, width, YUV) until the end."""

    def __init__(self, takes: list[Take], seed: int) -> None:
        self.rng = np.random.default_rng(seed)
        self.takes = {folder: [take for take in takes if take.folder == folder] for folder in FOLDER_SHARES}
        self.shape = SHAPES[0]

    def film(self) -> Film:
        self.shape = self.pick(SHAPES)
        pace, one_look = self.log_uniform(12, 70), self.look() if self.chance(0.35) else None
        frames, transitions = np.empty((0, *self.shape, 3), np.float32), []
        # In one studio, or one deck of slides, all shots have the same colours and light.
        is_one_place, draw = self.chance(0.3), self.pick([self.blobs, self.slide]) if self.chance(0.14) else None
        take, opening, overlap, is_blank = draw() if draw else self.take(), None, 0, False
        while len(frames) < FILM_FRAMES:
            closing = self.weighted(JOINT_SHARES)
            next_overlap = 0 if closing == "cut" else round(self.log_uniform(4, 30 if closing == "wipe" else 72))
            alone = max(2, round(self.rng.exponential(pace)))
            shot = self.shot(take, overlap + alone + next_overlap, one_look or self.look(), overlap, alone)
            if alone > 15 and not is_blank and "fade" not in (opening, closing) and self.chance(0.06):
                shot[:] = BLACK
            is_blank = (shot[0] == BLACK).all()
            if is_one_place and not is_blank and len(frames) and frames[-1, ..., 0].std() > 5:
                self.match_colours(shot, frames[-1])
            start = len(frames) - overlap
            if opening:
                frames[start:], middle = self.join(opening, frames[start:], shot[:overlap])
                transitions.append((start, start + middle, start + overlap))
            frames = np.concatenate([frames, shot[overlap:]])
            if closing != "cut" or self.chance(0.8):  # or else another view of the same scene
                take = draw() if draw else self.take()
            opening, overlap = closing, next_overlap
        return Film(self.broadcast(frames), transitions)

    def shot(self, take: Take, count: int, look: tuple, overlap: int, alone: int) -> np.ndarray:
        frames = self.filmed(take, count)
        for _ in range(self.rng.poisson(0.7 if take.folder == "images" else 0.25)):
            self.add_passer_by(frames)
        gain, level, saturation, tint = look
        frames[..., 0] = 16 + level + (frames[..., 0] - 16) * gain
        frames[..., 1:] = 128 + tint + (frames[..., 1:] - 128) * saturation * min(gain, 1)
        if self.chance(0.15):
            frames[..., 0] = 16 + (frames[..., 0] - 16) * np.exp(self.wander(count, 12) * 0.2)[:, None, None]
        if alone > 10 and self.chance(0.2):
            self.switch_lamps(frames)
        if self.chance(0.12):
            self.add_caption(frames)
        if alone > 14 and self.chance(0.25):
            self.add_flashes(frames[overlap + 2 : overlap + alone - 2])
        if self.chance(0.18):  # doubled frames, as from animation or a change of rate
            step = self.pick([1.2, 1.25, 1.5, 2, 2, 3])
            frames = frames[(np.arange(count) // step * step).astype(int)]
        return frames.clip(0, 255)

    def match_colours(self, frames: np.ndarray, model: np.ndarray) -> None:
        """Give the first frame the histograms of `model`, and the others the same curves."""
        for channel in range(3):
            own, wanted = (np.sort(frame[..., channel], axis=None) for frame in (frames[0], model))
            if own[-1] - own[0] > 10:
                curve = np.interp(np.arange(256), own[8:-8:16], wanted[8:-8:16]).astype(np.float32)
                frames[..., channel] = curve[frames[..., channel].astype(np.uint8)]

    def blobs(self) -> Take:
        """A texture with no large forms, as of foliage or a crowd."""
        cells = round(self.log_uniform(6, 60))
        colours = 128 + self.rng.normal(size=(cells, cells, 3)) * (45, *self.rng.uniform(0, 45, 2))
        picture = cv2.resize(colours, (192, 192), interpolation=cv2.INTER_CUBIC)
        return Take("blobs", "drawn", picture.clip(0, 255).astype(np.uint8)[None])

    def slide(self) -> Take:
        """Boxes and lines of text on a plain ground."""
        rng, ground = self.rng, self.pick([235, 235, 30])
        picture = np.full((144, 256, 3), (ground, 128, 128), np.uint8)
        for _ in range(rng.integers(1, 5)):
            corners = rng.integers(0, (256, 144), (2, 2)).tolist()
            cv2.rectangle(picture, *corners, rng.uniform((16, 90, 90), (235, 166, 166)).tolist(), cv2.FILLED)
        for baseline in rng.choice(np.arange(16, 144, 16), rng.integers(2, 8), replace=False).tolist():
            text = "".join(rng.choice(list("etaoin shrdlu"), rng.integers(8, 30)))
            cv2.putText(picture, text, (20, baseline), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (265 - ground, 128, 128), 2)
        return Take("slide", "drawn", picture[None])

    def filmed(self, take: Take, count: int) -> np.ndarray:
        """Part of a take at some speed, through a camera that may pan, zoom, roll and shake."""
        rng, (height, width) = self.rng, self.shape
        last = len(take.frames) - 1
        played = rng.integers(last + 1) + np.arange(count) * self.pick([1, 1, 1, 1, 2, 3, 5])
        indices = last - np.abs(played % max(2 * last, 1) - last)  # there and back
        size = np.array(take.frames.shape[2:0:-1])
        is_moving = self.chance(0.7 if take.folder == "images" else 0.4)
        speed = self.log_uniform(0.001, 0.04) * is_moving  # of the view, in a frame
        velocity = speed * (rng.normal(size=(3, 1)) + [self.wander(count, 8) for _ in range(3)])
        if is_moving and self.chance(0.15):  # a whip pan or a crash zoom
            burst = np.exp(-(((np.arange(count) - rng.integers(count)) / rng.uniform(2, 7)) ** 2))
            velocity += burst * rng.normal(0, 0.1, (3, 1))
        travel = np.cumsum(velocity * [[1], [0.5], [0.6]], axis=1)
        if self.chance(0.15):
            travel[:2] += self.log_uniform(0.003, 0.03) * np.array([self.wander(count, 1.5) for _ in range(2)])
        zoom = self.log_uniform(1, 2.8) * np.exp(0.7 * np.tanh(travel[2] - travel[2].mean()))
        scales = (size / (2 * width, 2 * height)).min() / zoom
        centre = size / 2 + rng.uniform(-0.5, 0.5, 2) * (size - scales.mean() * 2 * np.array([width, height])).clip(0)
        centres = centre + (travel[:2].T - travel[:2].mean(1)) * scales.mean() * 2 * width
        rolls = speed * self.chance(0.3) * np.cumsum(self.wander(count, 10))
        turns = scales[:, None, None] * np.array([[np.cos(rolls), -np.sin(rolls)], [np.sin(rolls), np.cos(rolls)]]).T
        turns[:, :, 0] *= self.pick([-1, 1])
        matrices = np.dstack([turns, centres - turns @ np.array([width, height])])
        flags, view = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, (2 * width, 2 * height)
        views = np.concatenate([
            cv2.warpAffine(take.frames[index], matrix, view, flags=flags, borderMode=cv2.BORDER_REFLECT)
            for index, matrix in zip(indices, matrices, strict=True)
        ])  # fmt: skip
        frames = cv2.resize(views, (width, count * height), interpolation=cv2.INTER_AREA)
        return frames.reshape(count, height, width, 3).astype(np.float32)

    def add_passer_by(self, frames: np.ndarray) -> None:
        """An oval of another picture that crosses the view, perhaps close to the lens."""
        count, (y, x) = len(frames), self.grid()
        thing = self.filmed(self.pick(self.takes["images"]), 1)[0]
        clock = np.arange(count) - self.rng.integers(count)
        across = 0.5 + clock * self.log_uniform(0.004, 0.08) * self.pick([-1, 1])
        radii = self.rng.uniform(0.08, 0.35), self.rng.uniform(0.2, 0.9)
        distance = np.hypot((x - across[:, None, None]) / radii[0], (y - self.rng.uniform(0.3, 1)) / radii[1])
        columns = (np.arange(self.shape[1]) - (across * self.shape[1]).astype(int)[:, None]) % self.shape[1]
        cover = ((1 - distance) * self.pick([3, 6, 12])).clip(0, 1).astype(np.float32)[..., None]
        if self.chance(0.4):  # behind someone in the middle
            cover *= ((np.hypot((x - 0.5) / 0.2, (y - 0.8) / 0.7) - 1) * 6).clip(0, 1)[..., None]
        if self.chance(0.4):  # a silhouette
            thing = BLACK + 0.2 * (thing - BLACK)
        frames += cover * (thing[:, columns].swapaxes(0, 1) - frames)

    def switch_lamps(self, frames: np.ndarray) -> None:
        rng, (y, x) = self.rng, self.grid()
        for _ in range(self.pick([1, 1, 2])):
            at = rng.integers(len(frames))
            darker = frames[at:] if self.chance(0.5) else frames[:at]
            reach = np.exp(-((x - rng.random()) ** 2 + (y - rng.random()) ** 2) / self.log_uniform(0.1, 3))
            darker -= (rng.uniform(0.2, 0.75) * reach)[..., None] * (darker - BLACK - (0, *rng.normal(0, 5, 2)))

    def add_caption(self, frames: np.ndarray) -> None:
        rng, (height, width) = self.rng, self.shape
        top, left = round(height * rng.uniform(0.1, 0.8)), round(width * rng.uniform(0, 0.4))
        box = frames[:, top : top + round(height * rng.uniform(0.1, 0.3)), left : width - rng.integers(width // 3)]
        clock = (np.arange(len(frames)) - rng.integers(len(frames))) * self.pick([-1, 1])
        opacity = (clock / self.pick([1, 1, 6, 15])).clip(0, 1)[:, None, None, None]
        colour = rng.uniform((16, 90, 90), (235, 166, 166)) + rng.normal(0, 25, (*box.shape[1:3], 1)) * (1, 0, 0)
        box += opacity * (colour - box)

    def add_flashes(self, frames: np.ndarray) -> None:
        rng, (y, x) = self.rng, self.grid()
        for _ in range(self.pick([1, 1, 2, 4])):
            length = self.pick([1, 1, 2, 3, 4, 5, 6])
            lit = frames[rng.integers(len(frames) - length) :][:length, ..., 0]
            strength = rng.uniform(0.2, 1) * self.pick([1, 1, 0.6]) ** np.arange(length)[:, None, None]
            if self.chance(0.4):
                strength = strength * np.exp(-((x - rng.random()) ** 2 + (y - rng.random()) ** 2) / 0.3)
            lit += strength * self.pick([200, 2.5 * (lit - 16), 255 - lit, 1.3 * (255 - lit)])

    def join(self, kind: str, old: np.ndarray, new: np.ndarray) -> tuple[np.ndarray, int]:
        """The frames of a transition, and the first of them that belongs to the new shot."""
        count, rng, (y, x) = len(old), self.rng, self.grid()
        progress = ((np.arange(count, dtype=np.float32) + 1) / (count + 1))[:, None, None, None]
        if self.chance(0.3):
            progress = progress**2 * (3 - 2 * progress)
        if kind == "fade":
            blank, middle = BLACK if self.chance(0.75) or count < 12 else WHITE, rng.uniform(0.3, 0.7)
            hold = rng.uniform(0, 0.12)
            out, back = (1 - progress / (middle - hold)).clip(0), (1 - (1 - progress) / (1 - middle - hold)).clip(0)
            if count < 36 and self.chance(0.3):  # half a fade, with a cut on its other side
                fade_out, fade_in = blank + (1 - progress) * (old - blank), blank + progress * (new - blank)
                return self.pick([(fade_out, count), (fade_in, 0)])
            return blank + out * (old - blank) + back * (new - blank), round(middle * count)
        if kind == "wipe" and self.chance(0.25):  # the new picture pushes the old one out
            both, width = np.concatenate([old, new], axis=2), self.shape[1]
            shifts = (progress.ravel() * width).round().astype(int)
            return np.stack([frame[:, at : at + width] for frame, at in zip(both, shifts, strict=True)]), count // 2
        if kind == "wipe":
            orders = [x, x, y, x + y, x - y, np.hypot(x - 0.5, y - 0.5), np.abs(x - 0.5), np.arctan2(y - 0.5, x - 0.5)]
            order, softness = self.pick(orders) * self.pick([-1, 1]), self.log_uniform(0.02, 0.4)
            order = ((order - order.min()) / np.ptp(order))[..., None]
            progress = ((progress * (1 + softness) - order) / softness).clip(0, 1)
        return old + progress * (new - old), count // 2

    def broadcast(self, frames: np.ndarray) -> np.ndarray:
        """With what stays on screen throughout, and grain."""
        height, width = self.shape
        if self.chance(0.25):
            frames[:, -self.rng.integers(2, height // 4) :, self.rng.integers(width) :] = self.rng.uniform(40, 200, 3)
        if self.chance(0.2):
            bars = frames if self.chance(0.6) else frames.swapaxes(1, 2)
            depth = self.rng.integers(1, bars.shape[1] // 4)
            bars[:, :depth] = bars[:, -depth:] = BLACK
        grain = self.rng.standard_normal((37, *frames.shape[1:]), np.float32) * self.pick([0, 0.1, 0.4, 1.2])
        frames += grain[self.rng.integers(len(grain), size=len(frames))]
        return frames.round().clip(0, 255).astype(np.uint8).transpose(0, 3, 1, 2).reshape(-1, 3 * height, width)

    def look(self) -> tuple:
        """Gain, black level, saturation and tint."""
        gain = self.log_uniform(0.07, 0.7) if self.chance(0.25) else self.rng.uniform(0.7, 1.2)
        haze = self.rng.uniform(0, 150) * max(1 - gain, 0) * self.chance(0.4)
        return gain, haze, self.pick([0, 0.4, 1, 1, 1, 1.3]), self.rng.normal(0, 10, 2) * self.chance(0.3)

    def wander(self, count: int, frames: float) -> np.ndarray:
        """Noise of about unit size that is smooth over `frames`."""
        margin = round(3 * frames)
        smooth = cv2.GaussianBlur(self.rng.normal(size=(count + 2 * margin, 1)), (1, 0), 0, sigmaY=frames)
        return smooth[margin:-margin, 0] * np.sqrt(3.5 * frames)

    def grid(self) -> tuple[np.ndarray, ...]:
        return np.meshgrid(*(np.linspace(0, 1, side, dtype=np.float32) for side in self.shape), indexing="ij")

    def take(self) -> Take:
        return self.pick(self.takes[self.weighted(FOLDER_SHARES)] or self.takes["images"])

    def pick(self, options):
        return options[self.rng.integers(len(options))]

    def weighted(self, shares: dict[str, float]) -> str:
        return str(self.rng.choice(list(shares), p=list(shares.values())))

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def log_uniform(self, low: float, high: float) -> float:
        return float(np.exp(self.rng.uniform(np.log(low), np.log(high))))
