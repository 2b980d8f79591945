"""Errors and results as values."""

import json
import pickle
from importlib.resources import files
from unittest import TestCase

import bursar
from bursar import NetworkError, PolicyViolationError, Result, Retry, X402Error
from bursar._retry import pauses


class Values(TestCase):
    def test_an_error_is_built_from_a_code_a_message_and_advice(self) -> None:
        error = X402Error(code="NETWORK_ERROR", message="Down", retryable=True)
        self.assertIs(type(error), NetworkError)
        self.assertEqual((error.category, error.effect, error.chain), ("network", "unknown", []))
        self.assertEqual(X402Error("NETWORK_ERROR", "Down", True).to_dict(), error.to_dict())
        self.assertEqual(NetworkError(message="Down", retryable=True).to_dict(), error.to_dict())
        self.assertRaisesRegex(TypeError, "message=", NetworkError, "Down")

    def test_a_newer_servers_code_is_the_base_class(self) -> None:
        error = X402Error.from_dict({"code": "SOLAR_FLARE", "message": "Hot", "colour": "red"})
        self.assertEqual((type(error), error.code), (X402Error, "SOLAR_FLARE"))

    def test_every_error_pickles_whole(self) -> None:
        for code in [*(it.code for it in X402Error.__subclasses__()), "SOLAR_FLARE"]:
            error = X402Error(code, "No", True, details={"a": [{"b": "1 SOL"}]}, effect="applied")
            copy = pickle.loads(pickle.dumps(error))
            self.assertEqual((type(copy), copy.to_dict()), (type(error), error.to_dict()))
            self.assertEqual(copy.details.a[0].b, "1 SOL")

    def test_text_cannot_forge_a_line(self) -> None:
        error = PolicyViolationError(message="a\nb\x1b[2J", effect="none")
        self.assertEqual(str(error), "[POLICY_VIOLATION] a\\nb\\x1b[2J\n  Effect: none")

    def test_a_result_is_read_both_ways_and_stays_json(self) -> None:
        fields = {"payments": [{"amount": "0.1 SOL"}], "items": 3}
        result = Result(fields)
        self.assertEqual((result.payments[0].amount, result["items"]), ("0.1 SOL", 3))
        self.assertEqual(json.loads(json.dumps(result)), fields)
        self.assertRaisesRegex(AttributeError, "payments", getattr, result, "paymnets")

    def test_pauses_double_up_to_a_cap_and_vary(self) -> None:
        retry = Retry(attempts=6, backoff=1, max_backoff=5)
        for pause, longest in zip(pauses(retry), [1, 2, 4, 5, 5], strict=True):
            self.assertTrue(longest / 2 <= pause <= longest)
        self.assertNotEqual(list(pauses(retry)), list(pauses(retry)))
        self.assertRaises(ValueError, Retry, attempts=0)

    def test_the_package_says_that_it_is_typed(self) -> None:
        self.assertTrue(files(bursar).joinpath("py.typed").is_file())
