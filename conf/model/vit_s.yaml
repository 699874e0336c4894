name: vit_s
width: 384
heads: 6
patch_size: 16
