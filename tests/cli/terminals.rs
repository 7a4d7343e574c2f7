//! Every terminal driver, against a fake.
