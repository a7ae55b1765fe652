"""The Wizard agent of Backhus, Nonaka, Yoshikawa and Sugimoto, which learns to bid.

The paper is "Testing of several function approximations for a partially observable card game".
"""
