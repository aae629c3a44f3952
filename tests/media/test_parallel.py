import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from mien.media.parallel import Budget


@pytest.mark.parametrize(("amount", "at_once"), [(10, 4), (1000, 2)])
def test_a_budget_lets_in_what_fits_and_always_two(amount, at_once):
    budget, together, inside = Budget(45), threading.Barrier(at_once, timeout=60), []

    def work(number):
        with budget.spending(amount):
            inside.append(number)
            together.wait()
            time.sleep(0.01)  # for any other that might get in
            count = len(inside)
            inside.remove(number)
        return count

    with ThreadPoolExecutor(8) as pool:
        assert max(pool.map(work, range(8))) == at_once
