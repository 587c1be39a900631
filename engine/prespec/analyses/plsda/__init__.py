"""The `plsda` kind: which features follow the classes in every block of measurements on the same samples?"""
