"""These tasks answer the questions about dependence and oracle bounds, in a pool process."""

from ergocert.app.analysis.work_limit import check_work
from ergocert.app.datasets.operations import load_named
from ergocert.app.http.pool import Context
from ergocert.core.certificate.theory.calculator import OracleAnswer, OracleQuestion, calculate
from ergocert.core.dependence.assess import assess_columns
from ergocert.core.dependence.result import DependenceReport
from ergocert.core.documents import parse_json
from ergocert.core.preparation.columns import prepare_columns
from ergocert.core.spec import DependenceQuestion


def dependence(context: Context, team: str, body: bytes) -> DependenceReport:
    """Estimate how strongly rows depend on each other, for the data set and columns that the JSON body names."""
    question = DependenceQuestion.parse(parse_json(body))
    _, table = load_named(context, team, question.dataset)
    check_work(rows := prepare_columns(table, question, context.settings), context.settings)
    return assess_columns(rows)


def oracle_bound(context: Context, body: bytes) -> OracleAnswer:
    """Calculate the oracle bound that the JSON body asks about. It needs no data."""
    return calculate(OracleQuestion.parse(parse_json(body)))
