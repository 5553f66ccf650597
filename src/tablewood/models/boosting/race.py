"""Recipes train lap by lap, and those that fall behind are dropped: late rounds, with their large trees, cost most."""

from collections.abc import Callable
from itertools import count

from tablewood.models.boosting.recipe import Recipe
from tablewood.models.boosting.team import Team

_LAP = 10.0  # of progress, which is rounds x learning rate
_SLACK = 1.1  # of the leader's loss


def race(recipes: list[Recipe], start: Callable[[Recipe], Team]) -> list[Team]:
    """The teams that finish, fully trained. The first has two laps' grace, since it may start slowly."""
    teams: list[Team] = []
    for recipe in recipes:
        if recipe.must_lead and all(team.is_done for team in teams):
            continue
        teams.append(start(recipe).train(_LAP))
        if _is_within(_SLACK, teams[-1], teams, _LAP):
            teams[-1].train(2 * _LAP)
        else:
            teams.pop()
    for progress in count(2 * _LAP, _LAP):
        teams = [team.train(progress) for team in teams]
        teams = [team for team in teams if _is_within(1 if team.recipe.must_lead else _SLACK, team, teams, progress)]
        if all(team.is_done for team in teams):
            break
    return teams


def _is_within(slack: float, team: Team, teams: list[Team], progress: float) -> bool:
    return not any(team.loss_at(progress) > slack * other.loss_at(progress) for other in teams)
