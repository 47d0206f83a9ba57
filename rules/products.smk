# How the rules name what they pass on. Each name is also that of a parameter of the rule's step.


def made(*names):
    files = {name: f"{WORK}/{name}.pkl" for name in names}
    if "halves" in files:
        files["halves"] = [f"{WORK}/halves/{job}.pkl" for job in range(CONFIG.stability.jobs)]
    return files


def under_full_evidence(*names):
    return made(*names) if CONFIG.evidence == "full" else {}


def if_asked(*names):
    return made(*(name for name in names if CONFIG.optional_results()[name]))


# The settings that say which rows are modelled, and how their outcome is read.
SPECIFICATION = ("rows", "cap", "per", "offset", "counts", "trials", "final_fit")
SPECIFICATION += ("follow_up", "horizons")

# What a refresh adds to the inputs of the report and the seal. A plain run adds nothing.
REFRESH = {"refresh": f"{WORK}/refresh"} if "refresh" in PLAN.provenance else {}

# External tables are held to the GLM's contract, so the rules that lead to it go before the others.
CONTRACT_FIRST = 100 if CONFIG.external else 0
