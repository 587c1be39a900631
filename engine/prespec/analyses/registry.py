"""The analysis kinds. A kind is one folder and one line here; only the drafts of `init` name it elsewhere."""

from prespec.analyses.plugins import AnalysisKinds

ANALYSES = AnalysisKinds(
    "analysis",
    {
        "adjust": "prespec.analyses.adjust.options:Adjust",
        "agreement": "prespec.analyses.agreement.options:Agreement",
        "anova": "prespec.analyses.anova.options:Anova",
        "clone_fidelity": "prespec.analyses.clone_fidelity.options:CloneFidelity",
        "composite": "prespec.analyses.composite.options:Composite",
        "diagnostic": "prespec.analyses.diagnostic.options:Diagnostic",
        "means": "prespec.analyses.means.options:Means",
        "mixed": "prespec.analyses.mixed.options:Mixed",
        "panel": "prespec.analyses.panel.options:PanelAudit",
        "plsda": "prespec.analyses.plsda.options:Plsda",
        "proportions": "prespec.analyses.proportions.options:Proportions",
        "ranking": "prespec.analyses.ranking.options:Ranking",
        "ranks": "prespec.analyses.ranks.options:Ranks",
        "regression": "prespec.analyses.regression.options:Regression",
        "survival": "prespec.analyses.survival.options:Survival",
        "variance": "prespec.analyses.variance.options:VariancePartition",
    },
)
