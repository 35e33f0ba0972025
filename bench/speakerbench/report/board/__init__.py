"""A board's static site, and its ranking for a terminal."""

from speakerbench.report.board.publish import publish_board
from speakerbench.report.board.terminal import print_standings

__all__ = ["print_standings", "publish_board"]
