"""Which column, or JSON field, holds what."""

import re
import unicodedata
from collections.abc import Collection, Sequence

from pydantic import ConfigDict

from erc_bench.errors import UserError
from erc_bench.settings import Settings

NONE = "none"  # as a column's name: do without that column, even if the file has a usual one

# By preference. Names joined by + count only together: scene numbers restart in each episode.
USUAL_NAMES = {
    "dialogue": "dialogue_id dialog_id conversation_id conv_id dialogue dialog conversation "
    "chat_id thread_id session_id season+episode+scene_id scene_id",
    "turn": "turn_id utterance_id utt_id turn_index utterance_index turn_number turn order",
    "speaker": "speaker speakers role speaker_name speaker_id author sender from genders",
    "text": "utterance text content transcript message sentence value",
    "label": "emotion emotions emotion_label label labels sentiment",
}


class Columns(Settings):
    """The user's names for columns. One left out is looked for under its usual names."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    dialogue: str | None = None  # may be several, joined by +
    turn: str | None = None
    speaker: str | None = None
    text: str | None = None
    label: str | None = None

    def find(self, header: Sequence[str]) -> dict[str, list[int]]:
        """For each role that `header` has a column for, where that column is."""
        names = [plain(name) for name in header]
        taken = {plain(name) for _, name in self if name}
        found = {}
        for role, given in self:
            usual = [name for name in USUAL_NAMES[role].split() if plain(name) not in taken]
            for candidate in [] if given == NONE else [given] if given else usual:
                parts = candidate.split("+") if role == "dialogue" else [candidate]
                if all(plain(part) in names for part in parts):
                    found[role] = [names.index(plain(part)) for part in parts]
                    break
        return found

    def require(
        self, header: Sequence[str], where: str, elsewhere: Collection[str] = ()
    ) -> dict[str, list[int]]:
        """As `find`, but a missing or repeated column is an error, unless it is `elsewhere`."""
        found = self.find(header)
        for role, given in self:
            needed = role == "text" or given not in (None, NONE)
            if needed and role not in found and role not in elsewhere:
                raise UserError(f"{where}: {self.lacks(role, header)}")
        names = [plain(name) for name in header]
        for index, *_ in found.values():
            if names.count(names[index]) > 1:
                raise UserError(f"{where}: two columns are named {header[index]!r}. Rename one.")
        return found

    def lacks(self, role: str, header: Sequence[str]) -> str:
        given = getattr(self, role)
        wanted = repr(given) if given else " or ".join(USUAL_NAMES[role].split()[:3])
        present = ", ".join(repr(name[:40]) for name in header[:20]) or "nothing"
        return f"there is no {role} column ({wanted}) among {present}. {how_to_name(role)}"


def how_to_name(role: str, name: str = "NAME") -> str:
    return f"Set data.columns.{role}={name} (in training) or --{role}-column {name}."


def plain(name: str) -> str:
    """Dialogue_ID, dialogueId and "Dialogue ID " are one name."""
    return re.sub(r"[\s_.-]", "", unicodedata.normalize("NFKC", name).casefold())
