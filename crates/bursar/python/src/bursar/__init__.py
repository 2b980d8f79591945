"""A client for Bursar that raises when a call fails."""

from bursar._budget import Budget as Budget
from bursar._error import Effect as Effect
from bursar._error import X402Error as X402Error
from bursar._provider import X402Provider as X402Provider
from bursar._result import Result as Result
from bursar._retry import Retry as Retry
from bursar.errors import *
