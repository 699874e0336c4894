defaults:
  - supervised_folder
