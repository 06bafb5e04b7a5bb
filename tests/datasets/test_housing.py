from denselab.datasets.housing import load_housing


def test_bundled_data_matches_checksums():
    sums = load_housing()[["total_rooms", "total_bedrooms", "households", "median_house_value"]].sum()
    assert sums.tolist() == [54_402_150, 11_102_215, 10_310_499, 4_269_504_061]
