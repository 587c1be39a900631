"""The `panel` kind: does a frozen panel of features separate cases from references?"""
