# The demo: which facts about a loan applicant predict a bad outcome?
# The table's credit and licence are in credit_data.LICENSE.
data: credit_data.csv
target: Status
positive: bad
report:
  title: What predicts a bad loan
  version: "1.0"
  purpose: >
    A worked example on public data. It asks which facts about a loan applicant predict a bad
    credit status, and which of those conclusions hold when the sample and the modelling choices change.
  limitations: >
    The table has no dates, so performance in a later period can't be tested. It includes age and
    marital status, which a lender may not be allowed to use.
