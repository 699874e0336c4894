name: vit_ti
width: 192
heads: 3
patch_size: 16
