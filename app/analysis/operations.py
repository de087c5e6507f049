"""The two questions, as they run in the pool."""

from ergocert.app.analysis.work_limit import check_work
from ergocert.app.datasets.operations import load_named
from ergocert.app.http.pool import Context
from ergocert.core.dependence.assess import assess_columns
from ergocert.core.dependence.result import DependenceReport
from ergocert.core.documents import parse_json
from ergocert.core.preparation.columns import prepare_columns
from ergocert.core.spec import DependenceQuestion
from ergocert.core.theory.calculator import OracleAnswer, OracleQuestion, calculate


def dependence(context: Context, team: str, body: bytes) -> DependenceReport:
    question = DependenceQuestion.parse(parse_json(body))
    _, table = load_named(context.database, team, question.dataset)
    check_work(rows := prepare_columns(table, question, context.settings), context.settings)
    return assess_columns(rows)


def oracle_bound(context: Context, body: bytes) -> OracleAnswer:
    return calculate(OracleQuestion.parse(parse_json(body)))
