# The demo: which facts about a loan applicant predict a bad outcome?
# The table's credit and licence are in credit_data.LICENSE.
data: credit_data.csv
target: Status
positive: bad
