import numpy as np

from tablewood.engine.bags import bagging, out_of_bag

SEEDS = np.random.SeedSequence(0).generate_state(4000, np.uint64)


def share_left_out(plan):
    return np.unpackbits(out_of_bag(plan, SEEDS, 1), axis=1, count=plan.n_rows, bitorder="little").mean(axis=0)


def test_a_row_is_left_out_as_often_as_chance_says():
    np.testing.assert_allclose(share_left_out(bagging(50, 30, None)), (1 - 1 / 50) ** 30, atol=0.03)


def test_a_rows_chance_follows_its_weight():
    weights = np.array([0, 1, 3, 0, 0.2, 3, 3, 3, 2, 0])
    shares = share_left_out(bagging(10, 10, weights))
    np.testing.assert_allclose(shares, (1 - weights / weights.sum()) ** 10, atol=0.03)
    assert (shares[weights == 0] == 1).all()


def test_a_heavy_row_is_still_out_of_many_bags():
    assert share_left_out(bagging(200, 200, np.repeat([50.0, 1], [4, 196]))).min() > 0.1


def test_a_group_is_drawn_whole_as_one_row_of_its_mean_weight():
    groups, weights = np.array([7, 2, 7, 5, 2, 7, 9]), np.array([1.0, 2, 2, 1, 4, 3, 1])
    as_rows = share_left_out(bagging(4, 4, np.array([2.0, 3, 1, 1])))
    np.testing.assert_array_equal(share_left_out(bagging(7, 7, weights, groups)), as_rows[[0, 1, 0, 2, 1, 0, 3]])
