import unittest

from stats import median


class MedianTest(unittest.TestCase):
    def test_an_odd_count_gives_the_middle_value(self):
        self.assertEqual(median([5, 1, 3]), 3)

    def test_an_even_count_gives_the_mean_of_the_middle_two(self):
        self.assertEqual(median([4, 1, 3, 2]), 2.5)
