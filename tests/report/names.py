STUDY = "<b>odd</b> $\\frac$"
CLIP = "<script>console.error('ran')</script>"
GROUPS = ["=1+1", "<img src=//localhost/x>", "_$x^^$"]
